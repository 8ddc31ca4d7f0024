import java.io.BufferedWriter;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Prints whole topics, aborted records too, for tools/chaos. The arguments are the bootstrap servers and the topics.
 * A line starts with "TOPIC PARTITION OFFSET". It goes on with "record TOPIC PARTITION OFFSET KEY VALUE TIMESTAMP",
 * or for __consumer_offsets with "commit GROUP TOPIC PARTITION OFFSET".
 */
public final class ReadBack {
  private static final String OFFSETS_TOPIC = "__consumer_offsets";

  public static void main(String[] arguments) {
    List<String> topics = List.of(arguments).subList(1, arguments.length);
    try (var consumer = open(arguments[0]);
         var out = new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8)))) {
      List<TopicPartition> partitions = new ArrayList<>();
      for (String topic : topics) {
        consumer.partitionsFor(topic).forEach(info -> partitions.add(new TopicPartition(topic, info.partition())));
      }
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      consumer.assign(ends.keySet());
      consumer.seekToBeginning(ends.keySet());
      while (ends.keySet().stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          if (record.topic().equals(OFFSETS_TOPIC)) {
            printCommit(record, out);
          } else {
            out.println(place(record) + "record " + place(record) + text(record.key()) + " " + text(record.value())
                + " " + record.timestamp());
          }
        }
      }
    }
  }

  private static String place(ConsumerRecord<byte[], byte[]> record) {
    return record.topic() + " " + record.partition() + " " + record.offset() + " ";
  }

  private static KafkaConsumer<byte[], byte[]> open(String bootstrap) {
    Map<String, Object> config = Map.of(
        "bootstrap.servers", bootstrap,
        "isolation.level", "read_uncommitted",
        "auto.offset.reset", "none",
        "max.poll.records", 10_000,
        "fetch.max.wait.ms", 50);
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  /** Keys of types 0 and 1 are those of committed offsets. Every version of their value starts with the offset. */
  private static void printCommit(ConsumerRecord<byte[], byte[]> record, PrintWriter out) {
    ByteBuffer key = ByteBuffer.wrap(record.key());
    if (key.getShort() > 1 || record.value() == null) {
      return;
    }
    long offset = ByteBuffer.wrap(record.value()).getLong(Short.BYTES);
    out.println(place(record) + "commit " + string(key) + " " + string(key) + " " + key.getInt() + " " + offset);
  }

  private static String string(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.getShort()];
    buffer.get(bytes);
    return text(bytes);
  }

  private static String text(byte[] bytes) {
    return bytes == null ? "-" : new String(bytes, StandardCharsets.UTF_8);
  }
}
