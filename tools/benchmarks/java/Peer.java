import com.fasterxml.jackson.databind.cfg.PackageVersion;
import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.management.ManagementFactory;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;

/**
 * Java's clients and Streams, with the jobs and output of measurement.hpp. It reads one job from each line of its
 * input, with tabs between the words, so that all runs but the first find the code compiled.
 */
public final class Peer {
    static final int KEY_SIZE = 16;

    record Job(Map<String, String> values) {
        String text(String name) {
            return values.get(name);
        }

        int number(String name) {
            return Integer.parseInt(values.get(name));
        }

        String output() {
            return text("run") + "-out";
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

    static final class Stopwatch {
        private static final OperatingSystemMXBean SYSTEM = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        private long cpu = SYSTEM.getProcessCpuTime();
        private long wall = System.nanoTime();

        Stopwatch stop() {
            cpu = SYSTEM.getProcessCpuTime() - cpu;
            wall = System.nanoTime() - wall;
            return this;
        }

        String result(Tally tally) throws IOException {
            String peak = Files.readString(Path.of("/proc/self/status")).replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1");
            return "{\"records\": %d, \"checksum\": %s, \"cpu_ns\": %d, \"wall_ns\": %d, \"peak_rss_kib\": %s}"
                .formatted(tally.records, Long.toUnsignedString(tally.checksum), cpu, wall, peak);
        }
    }

    private static String run(String[] words) throws Exception {
        Job job = new Job(new HashMap<>());
        for (int i = 1; i < words.length; i++) {
            String[] parts = words[i].split("=", 2);
            job.values().put(parts[0], parts[1]);
        }
        return switch (words[0]) {
            case "consume" -> ClientPeer.consume(job);
            case "produce" -> ClientPeer.produce(job);
            case "streams" -> StreamsPeer.process(job);
            case "restore" -> StreamsPeer.restore(job);
            case "json_read" -> JsonPeer.read(job);
            case "json_write" -> JsonPeer.write(job);
            default -> throw new IllegalArgumentException("there is no action " + words[0]);
        };
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments.length > 0) {
            Properties kafka = new Properties();
            kafka.load(Peer.class.getResourceAsStream("/kafka/kafka-version.properties"));
            System.out.println(kafka.get("version") + " with Jackson " + PackageVersion.VERSION + " on JDK "
                + Runtime.version().feature());
            return;
        }
        try (BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in))) {
            for (String line = jobs.readLine(); line != null; line = jobs.readLine()) {
                System.out.println(run(line.split("\t")));
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }
}
