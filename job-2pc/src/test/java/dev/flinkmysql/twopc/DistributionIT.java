package dev.flinkmysql.twopc;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The packaged jar on a real Flink distribution. */
@FlinkMySqlTest
@Tag(Tags.DIST)
class DistributionIT {
  @Test
  void staysExactThroughAKilledTaskManager(Database db, @Partitions(2) Topic topic) {
    try (FlinkCluster cluster = FlinkCluster.startDistribution()) {
      ClusterIT.killATaskManagerInMidRun(cluster, db, topic);
    }
  }
}
