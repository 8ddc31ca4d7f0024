import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/** Runs a query of Nexmark on Kafka Streams, over the interval of nexmark/weir.cpp. */
final class NexmarkPeer {
    /** Final results come only with a record. After a wait for the wall clock, the last ones would never come. */
    private static final Map<String, Object> SETTINGS = Map.of("__emit.interval.ms.kstreams.windowed.aggregation__", 0);

    private final Peer.Tally events = new Peer.Tally();
    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private final long wantedEvents;
    private long missingResults;
    private Peer.Stopwatch stopwatch;

    private NexmarkPeer(Peer.Job job) {
        wantedEvents = job.number("records");
        missingResults = job.number("results");
    }

    private void onEvent() {
        if (events.records++ == 0) stopwatch = new Peer.Stopwatch();
        endIfDone();
    }

    private void onResult() {
        missingResults--;
        endIfDone();
    }

    private void endIfDone() {
        if (events.records == wantedEvents && missingResults <= 0) done.complete(null);
    }

    static String process(Peer.Job job) throws Exception {
        NexmarkPeer run = new NexmarkPeer(job);
        StreamsBuilder builder = new StreamsBuilder();
        new NexmarkQueries(builder, job, run::onEvent, run::onResult).add(job.text("topology"));
        try (KafkaStreams streams = StreamsPeer.open(job, builder, run.done, SETTINGS)) {
            streams.start();
            run.done.get();
        }
        return run.stopwatch.stop().result(run.events);
    }
}
