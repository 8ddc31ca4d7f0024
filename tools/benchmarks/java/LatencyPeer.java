import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The Java clients, doing what latency.cpp does. */
final class LatencyPeer {
    /** Where a value carries its time: the checksum leaves out the middle. */
    private static final int TIME_OFFSET = 8;
    private static final Duration PATIENCE = Duration.ofSeconds(1);

    private static Peer.Tally sendAll(Peer.Job job, ClientPeer.Payloads payloads, Producer<byte[], byte[]> producer,
                                      Callback delivered) {
        String topic = job.output();
        long period = 1_000_000_000L / job.number("rate");
        long due = System.nanoTime();
        Peer.Tally tally = new Peer.Tally();
        for (int wanted = job.number("records"), at = 0; tally.records < wanted; at = (at + 1) % payloads.keys().length) {
            due += period;
            for (long rest; (rest = due - System.nanoTime()) > 0;) LockSupport.parkNanos(rest);
            byte[] value = ByteBuffer.wrap(payloads.values()[at]).putLong(TIME_OFFSET, due).array();
            producer.send(new ProducerRecord<>(topic, payloads.keys()[at], value), delivered);
            tally.add(payloads.keys()[at], value);
        }
        return tally;
    }

    static String measure(Peer.Job job) throws Exception {
        ClientPeer.Payloads payloads = ClientPeer.Payloads.of(job);
        try (var producer = ClientPeer.openProducer(job, 0, 16 << 10);
             var consumer = ClientPeer.openConsumer(job, job.output())) {
            producer.send(new ProducerRecord<>(job.output(), new byte[1], new byte[1])).get();
            while (consumer.poll(PATIENCE).isEmpty()) continue;

            Peer.Stopwatch stopwatch = new Peer.Stopwatch();
            ClientPeer.Deliveries delivered = new ClientPeer.Deliveries();
            var sending = CompletableFuture.supplyAsync(() -> sendAll(job, payloads, producer, delivered));
            long[] delays = new long[job.number("records")];
            Peer.Tally tally = new Peer.Tally();
            while (tally.records < delays.length && !sending.isCompletedExceptionally()) {
                for (ConsumerRecord<byte[], byte[]> record : consumer.poll(PATIENCE)) {
                    long due = ByteBuffer.wrap(record.value()).getLong(TIME_OFFSET);
                    delays[(int) tally.records] = (System.nanoTime() - due) / 1000;
                    tally.add(record.key(), record.value());
                }
            }
            if (sending.get().checksum != tally.checksum) {
                throw new IllegalStateException("the records that arrived are not those that were sent");
            }
            producer.flush();
            delivered.require(tally.records);
            stopwatch.stop();
            long[] counted = Arrays.stream(delays, delays.length / 5, delays.length).sorted().toArray();
            return stopwatch.result(tally, ", \"p50_us\": %d, \"p99_us\": %d"
                .formatted(counted[counted.length / 2], counted[counted.length * 99 / 100]));
        }
    }
}
