import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Queue;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.test.TestRecord;

/**
 * Runs scripts through Java's TopologyTestDriver, for tests/conformance/differential/, whose script.hpp has the format.
 * It reads "run NAME SEED WALL_CLOCK" and that run's calls and steps, again and again. It writes "has NAME" for each
 * topology that it knows, and then each "run" line with its transcript.
 */
public final class Differential {
    private record Run(String title, List<String> calls, List<String> steps) {}

    private static final Map<String, Method> TOPOLOGIES = new TreeMap<>();

    public static void main(String[] arguments) throws Exception {
        // Each dropped record is a warning.
        System.setProperty("log.level", "OFF");
        findTopologies();
        TOPOLOGIES.keySet().forEach(name -> System.out.println("has " + name));

        List<Run> runs = new ArrayList<>();
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().forEach(line -> {
            if (line.startsWith("run ")) {
                runs.add(new Run(line, new ArrayList<>(), new ArrayList<>()));
            } else if (line.startsWith("call ")) {
                runs.get(runs.size() - 1).calls().add(line.substring("call ".length()));
            } else {
                runs.get(runs.size() - 1).steps().add(line);
            }
        });
        runs.parallelStream().map(Differential::transcript).forEach(System.out::print);
    }

    private static void findTopologies() throws Exception {
        Path classes = Path.of(Differential.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        for (String file : classes.toFile().list()) {
            Class<?> type = Class.forName(file.replace(".class", ""), false, Differential.class.getClassLoader());
            if (!Family.class.isAssignableFrom(type)) continue;
            for (Method method : type.getMethods()) {
                if (!Modifier.isStatic(method.getModifiers())) continue;
                TOPOLOGIES.put(snakeCase(type.getName()) + "/" + snakeCase(method.getName()), method);
            }
        }
    }

    private static String snakeCase(String name) {
        return name.replaceAll("(?<=.)[A-Z]", "_$0").toLowerCase(Locale.ROOT);
    }

    private static Topology build(String name, List<String> calls) throws ReflectiveOperationException {
        Method method = TOPOLOGIES.get(name);
        if (method == null) throw new IllegalArgumentException("there is no topology " + name);
        if (method.getParameterCount() == 0) return (Topology) method.invoke(null);
        StreamsBuilder builder = new StreamsBuilder();
        if (method.getParameterCount() == 1) {
            method.invoke(null, builder);
        } else {
            method.invoke(null, builder, calls);
        }
        return builder.build();
    }

    private static String transcript(Run run) {
        StringBuilder out = new StringBuilder(run.title()).append('\n');
        try {
            // The driver writes its state to disk at every record.
            Path memory = Path.of("/dev/shm");
            Path state = Files.isWritable(memory)
                    ? Files.createTempDirectory(memory, "weir-")
                    : Files.createTempDirectory("weir-");
            try {
                drive(run, state, out);
            } finally {
                Utils.delete(state.toFile());
            }
        } catch (IOException | ReflectiveOperationException | RuntimeException error) {
            out.append("Java failed");
            for (Throwable cause = error; cause != null; cause = cause.getCause()) {
                out.append(": ").append(cause.toString().lines().findFirst().orElse(""));
            }
            out.append('\n');
        }
        return out.toString();
    }

    private static void drive(Run run, Path state, StringBuilder out) throws ReflectiveOperationException {
        String[] title = run.title().split(" ");
        Topology topology = build(title[1], run.calls());
        // Only the name of a Java class is left out.
        out.append(topology.describe().toString().replaceAll("\\(extractor class: .*\\)", "(extractor class: function)"));
        long now = Long.parseLong(title[3]);
        try (TopologyTestDriver driver = new TopologyTestDriver(topology, settings(state), Instant.ofEpochMilli(now))) {
            Queue<ProducerRecord<byte[], byte[]>> written = tap(driver);
            for (String step : run.steps()) {
                out.append(step).append('\n');
                String[] words = step.split(" ");
                if (words[0].equals("advance")) {
                    now += Long.parseLong(words[1]);
                    driver.advanceWallClockTime(Duration.ofMillis(Long.parseLong(words[1])));
                } else {
                    pipe(words, driver);
                }
                while (!written.isEmpty()) print(written.remove(), now, out);
            }
        }
    }

    private static Properties settings(Path state) {
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "app");
        settings.put(StreamsConfig.STATE_DIR_CONFIG, state.toString());
        settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
        settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_WINDOWED_AGGREGATION, 0L);
        return settings;
    }

    /** The driver sorts what its producer sent into a queue for each topic. Giving it one for all keeps the order. */
    private static Queue<ProducerRecord<byte[], byte[]>> tap(TopologyTestDriver driver)
            throws ReflectiveOperationException {
        Queue<ProducerRecord<byte[], byte[]>> all = new ArrayDeque<>();
        Field queues = TopologyTestDriver.class.getDeclaredField("outputRecordsByTopic");
        queues.setAccessible(true);
        queues.set(driver, new HashMap<String, Object>() {
            @Override
            public Object computeIfAbsent(String topic, Function<? super String, ?> unused) {
                return all;
            }
        });
        return all;
    }

    private static void pipe(String[] step, TopologyTestDriver driver) {
        RecordHeaders headers = new RecordHeaders();
        for (int i = 5; i < step.length; i += 2) {
            headers.add(new String(bytes(step[i]), StandardCharsets.UTF_8), bytes(step[i + 1]));
        }
        driver.createInputTopic(step[1], new ByteArraySerializer(), new ByteArraySerializer())
                .pipeInput(new TestRecord<>(bytes(step[3]), bytes(step[4]), headers, Long.valueOf(step[2])));
    }

    /** A real producer would give the time `now` to a record that has none. */
    private static void print(ProducerRecord<byte[], byte[]> record, long now, StringBuilder out) {
        long timestamp = record.timestamp() == null ? now : record.timestamp();
        out.append("    ").append(record.topic()).append(' ').append(timestamp);
        print(record.key(), out);
        print(record.value(), out);
        for (Header header : record.headers()) {
            print(header.key().getBytes(StandardCharsets.UTF_8), out);
            print(header.value(), out);
        }
        out.append('\n');
    }

    private static void print(byte[] bytes, StringBuilder out) {
        if (bytes == null) {
            out.append(" null");
            return;
        }
        out.append(" \"");
        for (byte each : bytes) {
            if (each > ' ' && each <= '~' && each != '"' && each != '\\') {
                out.append((char) each);
            } else {
                out.append("\\x").append(HexFormat.of().toHexDigits(each));
            }
        }
        out.append('"');
    }

    private static byte[] bytes(String word) {
        if (word.equals("null")) return null;
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (int i = 1; i < word.length() - 1; i += word.charAt(i) == '\\' ? 4 : 1) {
            bytes.write(word.charAt(i) == '\\' ? HexFormat.fromHexDigits(word, i + 2, i + 4) : word.charAt(i));
        }
        return bytes.toByteArray();
    }
}
