import java.util.List;

import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.streams.StreamsConfig;

/** Prints the keys of Java's clients and of Kafka Streams, one a line, for tests/conformance/client. */
public final class ConfigKeys {
  public static void main(String[] arguments) {
    for (ConfigDef keys : List.of(ConsumerConfig.configDef(), ProducerConfig.configDef(),
                                  AdminClientConfig.configDef(), StreamsConfig.configDef())) {
      keys.names().forEach(System.out::println);
    }
  }
}
