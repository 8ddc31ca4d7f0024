import java.time.Duration;
import java.util.Arrays;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;
import org.apache.kafka.streams.state.QueryableStoreTypes;

/** Kafka Streams on the topologies of weir_streams.cpp, over plain byte arrays. */
final class StreamsPeer {
    private static final Duration WINDOW_SIZE = Duration.ofSeconds(10);
    private static final int KEPT_BYTES = 50;

    private static KafkaStreams open(Peer.Job job, StreamsBuilder builder, CompletableFuture<?> done) {
        boolean exactlyOnce = job.number("exactly_once") != 0;
        Properties settings = new Properties();
        settings.put("bootstrap.servers", job.text("bootstrap"));
        settings.put("application.id", job.text("run"));
        settings.put("state.dir", job.text("state_dir"));
        settings.put("default.key.serde", Serdes.ByteArraySerde.class);
        settings.put("default.value.serde", Serdes.ByteArraySerde.class);
        settings.put("processing.guarantee", exactlyOnce ? "exactly_once_v2" : "at_least_once");
        settings.put("commit.interval.ms", exactlyOnce ? 100 : 1000);
        settings.put("statestore.cache.max.bytes", 10 << 20);
        settings.put("linger.ms", 100);
        settings.put("batch.size", 256 << 10);
        settings.put("receive.buffer.bytes", -1);
        settings.put("send.buffer.bytes", -1);
        settings.put("restore.consumer.max.poll.records", 10_000);
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.setUncaughtExceptionHandler(failure -> {
            done.completeExceptionally(failure);
            return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
        return streams;
    }

    private static byte[] joined(byte[] left, byte[] right) {
        byte[] both = Arrays.copyOf(left, 2 * KEPT_BYTES);
        System.arraycopy(right, 0, both, KEPT_BYTES, KEPT_BYTES);
        return both;
    }

    private static void addTopology(Peer.Job job, StreamsBuilder builder, KStream<byte[], byte[]> input) {
        switch (job.text("topology")) {
            case "filter-map" -> input.filter((key, value) -> key[key.length - 1] % 2 == 0)
                .mapValues(value -> Arrays.copyOf(value, KEPT_BYTES))
                .to(job.output());
            case "count" -> input.groupByKey().count(Materialized.as("store")).toStream()
                .to(job.output(), Produced.valueSerde(Serdes.Long()));
            case "window" -> input.groupByKey().windowedBy(TimeWindows.ofSizeWithNoGrace(WINDOW_SIZE))
                .count(Materialized.as("store")).toStream()
                .to(job.output(), Produced.with(
                    new WindowedSerdes.TimeWindowedSerde<>(Serdes.ByteArray(), WINDOW_SIZE.toMillis()), Serdes.Long()));
            case "join" -> input
                .join(builder.<byte[], byte[]>table(job.text("topic") + "-table", Materialized.as("store")),
                    StreamsPeer::joined)
                .to(job.output());
            default -> throw new IllegalArgumentException("there is no topology " + job.text("topology"));
        }
    }

    static String process(Peer.Job job) throws Exception {
        Peer.Tally tally = new Peer.Tally();
        Peer.Stopwatch[] stopwatch = {null};
        CompletableFuture<Void> done = new CompletableFuture<>();
        int wanted = job.number("records");
        StreamsBuilder builder = new StreamsBuilder();
        addTopology(job, builder, builder.<byte[], byte[]>stream(job.text("topic")).peek((key, value) -> {
            if (tally.records == 0) stopwatch[0] = new Peer.Stopwatch();
            tally.add(key, value);
            if (tally.records == wanted) done.complete(null);
        }));
        try (KafkaStreams streams = open(job, builder, done)) {
            streams.start();
            done.get();
        }
        return stopwatch[0].stop().result(tally);
    }

    static String restore(Peer.Job job) throws Exception {
        CompletableFuture<Void> done = new CompletableFuture<>();
        StreamsBuilder builder = new StreamsBuilder();
        builder.table(job.output(), Materialized.as("store"));
        try (KafkaStreams streams = open(job, builder, done)) {
            streams.setStateListener((to, from) -> {
                if (to == KafkaStreams.State.RUNNING) done.complete(null);
            });
            Peer.Stopwatch stopwatch = new Peer.Stopwatch();
            streams.start();
            done.get();
            stopwatch.stop();
            Peer.Tally tally = new Peer.Tally();
            var query = StoreQueryParameters.fromNameAndType("store", QueryableStoreTypes.<byte[], byte[]>keyValueStore());
            try (var rows = streams.store(query).all()) {
                rows.forEachRemaining(row -> tally.add(row.key, row.value));
            }
            return stopwatch.result(tally);
        }
    }
}
