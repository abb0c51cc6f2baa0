package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.apache.flink.api.common.JobStatus;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class FlinkClusterIT {
  /** Stands in for the jar that a job's module packages. */
  @BeforeAll
  static void packageJob() throws IOException {
    Manifest manifest = new Manifest();
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, CountingJob.class.getName());
    try (JarOutputStream jar =
        new JarOutputStream(Files.newOutputStream(Path.of("target", "testkit.jar")), manifest)) {
      for (Class<?> type : CountingJob.class.getNestMembers()) {
        String entry = type.getName().replace('.', '/') + ".class";
        jar.putNextEntry(new JarEntry(entry));
        Files.copy(Path.of("target", "test-classes", entry), jar);
      }
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aJobSurvivesAKilledTaskManagerAndLeavesNoThread() {
    try (FlinkCluster cluster = FlinkCluster.start()) {
      RunningJob job = cluster.submit("1000000", "-1");
      job.awaitCheckpoint();
      assertThat(cluster.jobThreads()).anyMatch(thread -> thread.contains("Source: numbers"));

      cluster.killTaskManager();
      job.awaitRestarts(1);
      assertThat(job.checkpoint()).contains("chk-");

      job.cancel();
      cluster.awaitNoJobThreads();
    }
  }

  @Test
  @Tag(Tags.DIST)
  void theDistributionRunsAnApplication() {
    try (FlinkCluster cluster = FlinkCluster.startApplication("50", "-1")) {
      assertThat(cluster.job().awaitFinished().status()).isEqualTo(JobStatus.FINISHED);
      cluster.awaitNoJobThreads();
    }
  }
}
