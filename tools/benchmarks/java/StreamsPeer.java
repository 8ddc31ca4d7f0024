import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.state.QueryableStoreTypes;

/** Kafka Streams, with the actions of weir_streams.cpp. It has one stream thread. */
final class StreamsPeer {
    /** Follows the records through a topology, and starts the stopwatch after the lead-in. */
    static final class Progress {
        private final CompletableFuture<Void> gate = new CompletableFuture<>();
        private final CompletableFuture<Void> done = new CompletableFuture<>();
        private final Peer.Tally tally = new Peer.Tally();
        private final long leadIn;
        private long unfinished;
        private Peer.Stopwatch stopwatch;

        private Progress(Peer.Job job) {
            leadIn = job.number("lead_in");
            unfinished = job.number("records");
        }

        /** For each input record. */
        void read(byte[] key, byte[] value) {
            if (tally.records == 0) gate.join();
            if (tally.records == leadIn) stopwatch = new Peer.Stopwatch();
            tally.add(key, value);
        }

        /** For each input record, once it has reached the last sub-topology. */
        void finish() {
            if (--unfinished == 0) done.complete(null);
        }
    }

    /** A failure completes `done`. */
    static KafkaStreams open(Peer.Job job, StreamsBuilder builder, CompletableFuture<?> done, Map<String, Object> more) {
        boolean exactlyOnce = job.is("exactly_once");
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
        settings.put("num.standby.replicas", job.number("standbys"));
        settings.put("rocksdb.config.setter", TunedRocksDb.class);
        // The records' timestamps lie decades back, and the changelogs must last until they are checked.
        settings.put("windowstore.changelog.additional.retention.ms", Duration.ofDays(365_000).toMillis());
        settings.putAll(more);
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.setUncaughtExceptionHandler(failure -> {
            done.completeExceptionally(failure);
            return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
        return streams;
    }

    private static void startAndAwaitRunning(KafkaStreams streams, CompletableFuture<Void> failure) throws Exception {
        CompletableFuture<Void> running = new CompletableFuture<>();
        streams.setStateListener((to, from) -> {
            if (to == KafkaStreams.State.RUNNING) running.complete(null);
        });
        streams.start();
        CompletableFuture.anyOf(running, failure).get();
    }

    static String process(Peer.Job job) throws Exception {
        Progress progress = new Progress(job);
        try (KafkaStreams streams = open(job, Topologies.of(job, progress), progress.done, Map.of())) {
            if (job.is("gated")) {
                startAndAwaitRunning(streams, progress.done);
                Peer.awaitRest();
                Peer.awaitHarness();
            } else {
                streams.start();
            }
            progress.gate.complete(null);
            progress.done.get();
        }
        return progress.stopwatch.stop().result(progress.tally);
    }

    /** Runs until it is killed. */
    static String serve(Peer.Job job) throws Exception {
        Progress progress = new Progress(job);
        progress.gate.complete(null);
        CompletableFuture<Void> failure = new CompletableFuture<>();
        Map<String, Object> session = Map.of("session.timeout.ms", 6000, "heartbeat.interval.ms", 1000);
        try (KafkaStreams streams = open(job, Topologies.of(job, progress), failure, session)) {
            startAndAwaitRunning(streams, failure);
            Peer.awaitRest();
            Peer.awaitHarness();
        }
        return "";
    }

    static String restore(Peer.Job job) throws Exception {
        CompletableFuture<Void> failure = new CompletableFuture<>();
        StreamsBuilder builder = new StreamsBuilder();
        builder.table(job.output(), Topologies.store(job));
        try (KafkaStreams streams = open(job, builder, failure, Map.of())) {
            Peer.Stopwatch stopwatch = new Peer.Stopwatch();
            startAndAwaitRunning(streams, failure);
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
