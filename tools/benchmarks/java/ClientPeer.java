import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The Java consumer and producer, tuned for throughput. */
final class ClientPeer {
    /** The records of a job's payload file. */
    record Payloads(byte[][] keys, byte[][] values) {
        static Payloads of(Peer.Job job) throws IOException {
            byte[] bytes = Files.readAllBytes(Path.of(job.text("payloads")));
            int size = Peer.KEY_SIZE + job.number("value_size");
            Payloads payloads = new Payloads(new byte[bytes.length / size][], new byte[bytes.length / size][]);
            for (int i = 0; i < payloads.keys.length; i++) {
                payloads.keys[i] = Arrays.copyOfRange(bytes, i * size, i * size + Peer.KEY_SIZE);
                payloads.values[i] = Arrays.copyOfRange(bytes, i * size + Peer.KEY_SIZE, (i + 1) * size);
            }
            return payloads;
        }
    }

    /** Only the producer's thread writes it, and flush() makes that visible. */
    static final class Deliveries implements Callback {
        private long count;
        private Exception failure;

        @Override
        public void onCompletion(RecordMetadata metadata, Exception error) {
            if (error == null) count++;
            else failure = error;
        }

        void require(long expected) throws Exception {
            if (failure != null) throw failure;
            if (count != expected) throw new IllegalStateException("some records were not reported as delivered");
        }
    }

    private static Map<String, Object> settings(Peer.Job job, Map<String, Object> own) {
        Map<String, Object> settings = new HashMap<>(own);
        settings.put("bootstrap.servers", job.text("bootstrap"));
        settings.put("send.buffer.bytes", -1);
        settings.put("receive.buffer.bytes", -1);
        if (job.text("ca") != null) {
            settings.putAll(Map.of(
                "security.protocol", "SSL", "ssl.truststore.type", "PEM", "ssl.truststore.location", job.text("ca")));
        }
        return settings;
    }

    static KafkaConsumer<byte[], byte[]> openConsumer(Peer.Job job, String topic) {
        var settings = settings(job, Map.of("auto.offset.reset", "earliest", "max.poll.records", 5000));
        var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        consumer.assign(IntStream.range(0, job.number("partitions"))
            .mapToObj(partition -> new TopicPartition(topic, partition)).toList());
        return consumer;
    }

    static KafkaProducer<byte[], byte[]> openProducer(Peer.Job job, int lingerMs, int batchSize) {
        var settings =
            settings(job, Map.of("compression.type", job.text("codec"), "batch.size", batchSize, "linger.ms", lingerMs));
        return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    static String consume(Peer.Job job) throws Exception {
        Peer.Stopwatch stopwatch = new Peer.Stopwatch();
        try (var consumer = openConsumer(job, job.text("topic"))) {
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
        Payloads payloads = Payloads.of(job);
        byte[][] keys = payloads.keys();
        byte[][] values = payloads.values();
        Peer.Stopwatch stopwatch = new Peer.Stopwatch();
        try (var producer = openProducer(job, 5, 256 << 10)) {
            Deliveries delivered = new Deliveries();
            String topic = job.output();
            Peer.Tally tally = new Peer.Tally();
            for (int wanted = job.number("records"), at = 0; tally.records < wanted; at = (at + 1) % keys.length) {
                producer.send(new ProducerRecord<>(topic, keys[at], values[at]), delivered);
                tally.add(keys[at], values[at]);
            }
            producer.flush();
            delivered.require(tally.records);
            return stopwatch.stop().result(tally);
        }
    }
}
