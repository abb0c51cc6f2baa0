package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.flink.api.common.JobStatus;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class FlinkIT {
  private static final Flink.Wiring ENDLESS = env -> CountingJob.define(env, 1_000_000, -1);

  @Test
  void metricsOutliveTheJob(Flink flink) {
    RunningJob job = flink.start(env -> CountingJob.define(env, 50, -1)).awaitFinished();

    assertThat(job.metric("counted")).isEqualTo(50);
    assertThat(job.restarts()).isZero();
  }

  @Test
  void aWaitEndsWithTheExceptionOfAJobThatDied(Flink flink) {
    RunningJob job = flink.job().noRestarts().start(env -> CountingJob.define(env, 50, 7));

    assertThatThrownBy(() -> Await.until("nothing", () -> false))
        .hasMessageContaining("The job failed")
        .hasRootCauseMessage("poison 7");
    assertThat(job.awaitFailure()).isInstanceOf(ArithmeticException.class);
    assertThat(flink.taskManagerIsAlive()).isTrue();
  }

  @Test
  void aJobSurvivesEachFaultAndARescale(Flink flink) {
    RunningJob job = flink.job().manualCheckpoints().start(ENDLESS);
    assertThat(job.checkpoint()).endsWith("chk-1");

    flink.killTaskManager();
    job.awaitRestarts(1);
    assertThat(job.checkpoint()).endsWith("chk-2");

    flink.failOverJobManager(job);
    assertThat(job.checkpoint()).endsWith("chk-3");
    assertThat(job.restarts()).isZero();

    RunningJob restored =
        flink.job().parallelism(3).restore(job.stopWithSavepoint()).start(ENDLESS);
    restored.awaitCheckpoint();
    restored.cancel();
    assertThat(restored.latestCheckpoint()).doesNotEndWith("chk-1");
    assertThat(restored.status()).isEqualTo(JobStatus.CANCELED);
  }

  @Test
  void aMainMethodRunsOnTheCluster(Flink flink) {
    flink.job().run(() -> CountingJob.main(new String[] {"10", "-1"}));

    assertThat(flink.jobs()).singleElement().returns(10L, job -> job.metric("counted"));
  }
}
