package dev.flinkmysql.common.kafka;

import dev.flinkmysql.common.Refusal;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Chooses the timeout of an exactly-once Kafka sink. Kafka aborts a transaction that is open for
 * longer, even if a completed checkpoint counts on it, and Flink does not send its rows again. So
 * the longer timeout is the safer one, but brokers refuse any above their
 * transaction.max.timeout.ms.
 */
public final class TransactionTimeout {
  public static final String KEY = ProducerConfig.TRANSACTION_TIMEOUT_CONFIG;

  /** Flink's default of an hour, and then the 15 minutes that a broker allows by default. */
  private static final List<String> DEFAULTS = List.of("3600000", "900000");

  private TransactionTimeout() {}

  /** Tries the settings on the brokers, and refuses a sink that could never commit. */
  public static String choose(
      Map<String, String> client, List<String> topics, String idPrefix, Duration checkpoints) {
    Brokers.ask(client, brokers -> brokers.describeAllowed(topics, AclOperation.WRITE));
    Map<String, Object> settings = new HashMap<>(client);
    settings.put(ProducerConfig.TRANSACTIONAL_ID_CONFIG, idPrefix + "-check");
    KafkaException failure = new KafkaException();
    for (String millis : client.containsKey(KEY) ? List.of(client.get(KEY).strip()) : DEFAULTS) {
      settings.put(KEY, millis);
      try (var producer =
          new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
        producer.initTransactions();
      } catch (KafkaException e) {
        failure = e;
        continue;
      }
      if (Long.parseLong(millis) <= checkpoints.toMillis()) {
        throw new Refusal(
            "Kafka would abort this sink's transactions after %s ms, before their checkpoint. Shorten the checkpoint interval, or raise 'properties.%s'."
                .formatted(millis, KEY));
      }
      return millis;
    }
    throw new Refusal(
        """
        Kafka does not start this sink's transactions: %s
        The account needs WRITE on each transactional id that begins with '%s', and 'properties.%s' must not exceed the brokers' transaction.max.timeout.ms."""
            .formatted(failure.getMessage(), idPrefix, KEY),
        failure instanceof RetriableException ? failure : null);
  }
}
