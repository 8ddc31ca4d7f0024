import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The Java consumer and producer, tuned for throughput. */
final class ClientPeer {
    static String consume(Peer.Job job) throws Exception {
        Peer.Stopwatch stopwatch = new Peer.Stopwatch();
        Map<String, Object> settings = Map.of(
            "bootstrap.servers", job.text("bootstrap"),
            "auto.offset.reset", "earliest",
            "max.poll.records", 5000,
            "receive.buffer.bytes", -1);
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(IntStream.range(0, job.number("partitions"))
                .mapToObj(partition -> new TopicPartition(job.text("topic"), partition)).toList());
            Peer.Tally tally = new Peer.Tally();
            for (int wanted = job.number("records"); tally.records < wanted;) {
                for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofSeconds(1))) {
                    tally.add(record.key(), record.value());
                }
            }
            return stopwatch.stop().result(tally);
        }
    }

    static String produce(Peer.Job job) throws Exception {
        byte[] payloads = Files.readAllBytes(Path.of(job.text("payloads")));
        int size = Peer.KEY_SIZE + job.number("value_size");
        byte[][] keys = new byte[payloads.length / size][];
        byte[][] values = new byte[keys.length][];
        for (int i = 0; i < keys.length; i++) {
            keys[i] = Arrays.copyOfRange(payloads, i * size, i * size + Peer.KEY_SIZE);
            values[i] = Arrays.copyOfRange(payloads, i * size + Peer.KEY_SIZE, (i + 1) * size);
        }
        Peer.Stopwatch stopwatch = new Peer.Stopwatch();
        Map<String, Object> settings = Map.of(
            "bootstrap.servers", job.text("bootstrap"),
            "compression.type", job.text("codec"),
            "batch.size", 256 << 10,
            "linger.ms", 5,
            "send.buffer.bytes", -1);
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            AtomicReference<Exception> failure = new AtomicReference<>();
            Callback delivered = (metadata, error) -> {
                if (error != null) failure.set(error);
            };
            String topic = job.output();
            Peer.Tally tally = new Peer.Tally();
            for (int wanted = job.number("records"), at = 0; tally.records < wanted; at = (at + 1) % keys.length) {
                producer.send(new ProducerRecord<>(topic, keys[at], values[at]), delivered);
                tally.add(keys[at], values[at]);
            }
            producer.flush();
            if (failure.get() != null) throw failure.get();
            return stopwatch.stop().result(tally);
        }
    }
}
