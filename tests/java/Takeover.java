import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindowedKStream;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.state.WindowStore;

/**
 * Runs Kafka Streams applications side by side, for tests/conformance/takeover, where topologies.cpp has their ports.
 * The arguments are the bootstrap servers and a directory for state. Each line of standard input is a command:
 *
 * <pre>
 * start ID TOPOLOGY GUARANTEE LEFT RIGHT OUTPUT    prints the description between "topology ID" and "started ID"
 * stop ID                                          prints "read ID N", the records read from LEFT and RIGHT
 * </pre>
 *
 * Any failure ends the program.
 */
public final class Takeover {
  private record Topics(String left, String right, String output) {}

  private record Instance(KafkaStreams streams, AtomicLong read) {}

  private static final Map<String, Instance> instances = new ConcurrentHashMap<>();
  private static final AtomicLong directories = new AtomicLong();

  public static void main(String[] arguments) throws IOException {
    // Pages of warnings about the settings would bury a failure.
    System.setProperty("log.level", "ERROR");
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> fail(error));
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      String[] words = line.split(" ");
      if (words[0].equals("start")) {
        Properties settings = settings(arguments[0], arguments[1], words[1], words[3]);
        start(words[1], words[2], new Topics(words[4], words[5], words[6]), settings);
      } else {
        new Thread(() -> stop(words[1])).start();
      }
    }
    System.exit(0);
  }

  private static <T> T fail(Throwable error) {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
    return null;
  }

  private static Properties settings(String servers, String state, String id, String guarantee) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", servers);
    settings.put("application.id", id);
    settings.put("processing.guarantee", guarantee);
    settings.put("state.dir", state + "/" + directories.incrementAndGet());
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    settings.put("commit.interval.ms", 200);
    settings.put("transaction.timeout.ms", 120_000);
    settings.put("enable.metrics.push", false);
    settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
    settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_WINDOWED_AGGREGATION, 0L);
    return settings;
  }

  private static void start(String id, String name, Topics topics, Properties settings) {
    AtomicLong read = new AtomicLong();
    Topology topology = topology(name, topics, Consumed.with((record, partitionTime) -> {
      read.incrementAndGet();
      return record.timestamp();
    }));
    KafkaStreams streams = new KafkaStreams(topology, settings);
    streams.setUncaughtExceptionHandler(Takeover::fail);
    instances.put(id, new Instance(streams, read));
    streams.start();
    System.out.print("topology " + id + "\n" + topology.describe() + "started " + id + "\n");
  }

  private static void stop(String id) {
    Instance instance = instances.remove(id);
    // A plain close() would stay in the group until its session expires.
    instance.streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    System.out.print("read " + id + " " + instance.read + "\nstopped " + id + "\n");
  }

  private static Topology topology(String name, Topics topics, Consumed<String, String> counted) {
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, String> results = switch (name) {
      case "word-count" -> builder.stream(topics.left, counted)
          .flatMapValues(line -> List.of(line.split(" ")))
          .groupBy((key, word) -> word)
          .count(Materialized.as("counts"))
          .toStream()
          .mapValues(count -> Long.toString(count));
      case "suppressed-windows" -> withStarts(inWindows(builder.stream(topics.left, counted))
          .aggregate(() -> "", (key, value, all) -> all + value)
          .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded())));
      case "final-windows" -> withStarts(inWindows(builder.stream(topics.left, counted))
          .emitStrategy(EmitStrategy.onWindowClose())
          .aggregate(() -> "", (key, value, all) -> all + value,
              Materialized.<String, String, WindowStore<Bytes, byte[]>>with(null, null)
                  .withRetention(Duration.ofHours(24))));
      case "outer-join" -> {
        KStream<String, String> left = builder.stream(topics.left, counted);
        KStream<String, String> right = builder.stream(topics.right, counted);
        yield left.outerJoin(right, Takeover::pair,
            JoinWindows.ofTimeDifferenceAndGrace(Duration.ofSeconds(5), Duration.ofSeconds(5)));
      }
      case "foreign-key-join" -> {
        KTable<String, String> left = builder.table(topics.left, counted);
        KTable<String, String> right = builder.table(topics.right, counted);
        yield left.join(right, (String value) -> value.substring(0, value.indexOf(':')), Takeover::pair).toStream();
      }
      default -> throw new IllegalArgumentException(name);
    };
    results.to(topics.output);
    return builder.build();
  }

  private static TimeWindowedKStream<String, String> inWindows(KStream<String, String> stream) {
    // A windowed key gets its serde only from one that is given explicitly.
    return stream.groupByKey(Grouped.with(Serdes.String(), Serdes.String()))
        .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofSeconds(10), Duration.ofSeconds(15)));
  }

  private static KStream<String, String> withStarts(KTable<Windowed<String>, String> windows) {
    return windows.toStream().map((key, all) -> KeyValue.pair(key.key() + "@" + key.window().start(), all));
  }

  private static String pair(String left, String right) {
    return left + "+" + right;
  }
}
