import com.fasterxml.jackson.databind.cfg.PackageVersion;
import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.management.ManagementFactory;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.avro.Schema;

/**
 * Java's clients and Streams, with the jobs and output of measurement.hpp. It reads one job from each line of its
 * input, with tabs between the words, so that all runs but the first find the code compiled. It also takes one as its
 * arguments.
 */
public final class Peer {
    static final int KEY_SIZE = 16;
    static final BufferedReader HARNESS = new BufferedReader(new InputStreamReader(System.in));
    private static final OperatingSystemMXBean SYSTEM = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    record Job(Map<String, String> values) {
        /** The first word is the action. */
        static Job of(String[] words) {
            Job job = new Job(new HashMap<>());
            for (int i = 1; i < words.length; i++) {
                String[] parts = words[i].split("=", 2);
                job.values().put(parts[0], parts[1]);
            }
            return job;
        }

        String text(String name) {
            return values.get(name);
        }

        int number(String name) {
            return Integer.parseInt(values.get(name));
        }

        boolean is(String name) {
            return number(name) != 0;
        }

        String output() {
            return text("run") + "-out";
        }

        /** What a serde reads or must write. */
        byte[][] documents() throws IOException {
            return Files.readAllLines(Path.of(text("payloads"))).stream().map(Base64.getDecoder()::decode)
                .toArray(byte[][]::new);
        }
    }

    static final class Tally {
        private static final VarHandle WORD = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
        long records;
        long checksum;

        void add(byte[] key, byte[] value) {
            long ofKey = (long) WORD.get(key, 0) + 3 * (long) WORD.get(key, 8);
            long ofValue = (long) WORD.get(value, 0) + 5 * (long) WORD.get(value, value.length - 8) + value.length;
            checksum += (ofKey | 1) * ofValue + ofKey;
            records++;
        }
    }

    /** It leaves out the CPU time of the JIT compilers, which a process that runs for days no longer needs. */
    static final class Stopwatch {
        private static final long NANOSECONDS_PER_TICK = 10_000_000;
        private static final List<Path> COMPILERS = compilers();
        private long cpu = cpuTime();
        private long wall = System.nanoTime();

        private static String read(Path file) {
            try {
                return Files.readString(file);
            } catch (IOException threadHasEnded) {
                return "";
            }
        }

        private static List<Path> compilers() {
            try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
                return threads.map(thread -> thread.resolve("stat")).filter(stat -> read(stat).contains("CompilerThre"))
                    .toList();
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }

        private static long cpuTime() {
            long ticks = 0;
            for (Path stat : COMPILERS) {
                String line = read(stat);
                String[] fields = line.substring(line.lastIndexOf(')') + 2).split(" ");
                ticks += Long.parseLong(fields[11]) + Long.parseLong(fields[12]);
            }
            return SYSTEM.getProcessCpuTime() - ticks * NANOSECONDS_PER_TICK;
        }

        Stopwatch stop() {
            wall = System.nanoTime() - wall;
            cpu = cpuTime() - cpu;
            return this;
        }

        String result(Tally tally) throws IOException {
            return result(tally, "");
        }

        String result(Tally tally, String moreFields) throws IOException {
            String peak = Files.readString(Path.of("/proc/self/status")).replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1");
            return "{\"records\": %d, \"checksum\": %s, \"cpu_ns\": %d, \"wall_ns\": %d, \"peak_rss_kib\": %s%s}"
                .formatted(tally.records, Long.toUnsignedString(tally.checksum), cpu, wall, peak, moreFields);
        }
    }

    /** Returns after a second in which the process has taken less than a tenth of a core. */
    static void awaitRest() throws InterruptedException {
        long before;
        do {
            before = SYSTEM.getProcessCpuTime();
            Thread.sleep(1000);
        } while (SYSTEM.getProcessCpuTime() - before > 100_000_000);
    }

    static void awaitHarness() throws IOException {
        System.out.println("ready");
        if (HARNESS.readLine() == null) throw new IOException("the harness has gone");
    }

    private static String run(String[] words) throws Exception {
        Job job = Job.of(words);
        return switch (words[0]) {
            case "consume" -> ClientPeer.consume(job);
            case "produce" -> ClientPeer.produce(job);
            case "latency" -> LatencyPeer.measure(job);
            case "serve" -> StreamsPeer.serve(job);
            case "streams" -> StreamsPeer.process(job);
            case "restore" -> StreamsPeer.restore(job);
            case "nexmark" -> NexmarkPeer.process(job);
            case "json_read" -> JsonPeer.read(job);
            case "json_write" -> JsonPeer.write(job);
            case "avro_read" -> AvroPeer.read(job);
            case "avro_write" -> AvroPeer.write(job);
            default -> throw new IllegalArgumentException("there is no action " + words[0]);
        };
    }

    public static void main(String[] arguments) throws IOException {
        if (List.of(arguments).equals(List.of("version"))) {
            Properties kafka = new Properties();
            kafka.load(Peer.class.getResourceAsStream("/kafka/kafka-version.properties"));
            System.out.println(kafka.get("version") + " with Jackson " + PackageVersion.VERSION + " and Avro "
                + Schema.class.getPackage().getImplementationVersion() + " on JDK " + System.getProperty("java.version"));
            return;
        }
        try {
            if (arguments.length > 0) {
                System.out.println(run(arguments));
                return;
            }
            for (String line = HARNESS.readLine(); line != null; line = HARNESS.readLine()) {
                // A run does not pay for the garbage of the one before.
                System.gc();
                System.out.println(run(line.split("\t")));
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }
}
