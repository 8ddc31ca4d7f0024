import java.time.Duration;
import java.util.Arrays;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.kstream.WindowedSerdes;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.state.WindowStore;

/** The topologies of weir_topologies.cpp. Keys and values stay plain byte arrays, except for JSON and Avro. */
final class Topologies {
    private static final TimeWindows TUMBLING = TimeWindows.ofSizeWithNoGrace(Duration.ofSeconds(10));
    private static final Serde<Windowed<byte[]>> WINDOWED =
        new WindowedSerdes.TimeWindowedSerde<>(Serdes.ByteArray(), TUMBLING.size());
    private static final Duration JOIN_WINDOW = Duration.ofSeconds(1);
    private static final int KEPT_BYTES = 50;
    private static final int GROUP_BYTES = 3;

    private final StreamsBuilder builder = new StreamsBuilder();
    private final Peer.Job job;
    private final StreamsPeer.Progress progress;

    private Topologies(Peer.Job job, StreamsPeer.Progress progress) {
        this.job = job;
        this.progress = progress;
    }

    static StreamsBuilder of(Peer.Job job, StreamsPeer.Progress progress) {
        Topologies topologies = new Topologies(job, progress);
        topologies.add();
        return topologies.builder;
    }

    private static Materialized.StoreType storeType(Peer.Job job) {
        return job.is("java_in_memory") ? Materialized.StoreType.IN_MEMORY : Materialized.StoreType.ROCKS_DB;
    }

    static <V, S extends StateStore> Materialized<byte[], V, S> store(Peer.Job job) {
        var store = Materialized.<byte[], V, S>as("store").withStoreType(storeType(job));
        return job.is("java_cache") ? store : store.withCachingDisabled();
    }

    private static byte[] joined(byte[] left, byte[] right) {
        byte[] both = Arrays.copyOf(left, 2 * KEPT_BYTES);
        System.arraycopy(right, 0, both, KEPT_BYTES, KEPT_BYTES);
        return both;
    }

    private KStream<byte[], byte[]> records(String topic) {
        return builder.<byte[], byte[]>stream(topic).peek((key, value) -> {
            progress.read(key, value);
            progress.finish();
        });
    }

    private <V> KStream<byte[], V> parsed(String topic, Serde<V> serde) {
        return builder.stream(topic, Consumed.with(Serdes.ByteArray(), serde)).peek((key, value) -> {
            progress.read(key, key);
            progress.finish();
        });
    }

    private KStream<byte[], JsonPeer.Purchase> purchases(String topic) {
        return parsed(topic, JsonPeer.serde(JsonPeer.Purchase.class));
    }

    private void count(KStream<byte[], byte[]> stream) {
        stream.groupByKey().count(store(job)).toStream().to(job.output(), Produced.valueSerde(Serdes.Long()));
    }

    private void add() {
        String topic = job.text("topic");
        String other = topic + "-other";
        switch (job.text("topology")) {
            case "filter-map" -> records(topic).filter((key, value) -> key[key.length - 1] % 2 == 0)
                .mapValues(value -> Arrays.copyOf(value, KEPT_BYTES))
                .to(job.output());
            case "count" -> count(records(topic));
            case "repartition" -> count(builder.<byte[], byte[]>stream(topic).peek(progress::read)
                .selectKey((key, value) -> Arrays.copyOf(key, GROUP_BYTES))
                .repartition(Repartitioned.as("groups"))
                .peek((key, value) -> progress.finish()));
            case "window" -> records(topic).groupByKey().windowedBy(TUMBLING).count(store(job)).toStream()
                .to(job.output(), Produced.with(WINDOWED, Serdes.Long()));
            case "join" -> records(topic)
                .join(builder.<byte[], byte[]>table(other, store(job)), Topologies::joined)
                .to(job.output());
            case "join-streams" -> records(topic)
                .join(records(other), Topologies::joined, JoinWindows.ofTimeDifferenceAndGrace(JOIN_WINDOW, JOIN_WINDOW),
                    StreamJoined.<byte[], byte[], byte[]>as("store").withDslStoreSuppliers(storeType(job)))
                .to(job.output());
            case "json-map" -> purchases(topic).mapValues(JsonPeer::discounted)
                .to(job.output(), Produced.valueSerde(JsonPeer.serde(JsonPeer.Purchase.class)));
            case "avro-map" -> parsed(topic, AvroPeer.serde()).mapValues(AvroPeer::discounted)
                .to(job.output(), Produced.valueSerde(AvroPeer.serde()));
            case "json-window" -> {
                Serde<JsonPeer.Totals> totals = JsonPeer.serde(JsonPeer.Totals.class);
                Materialized<byte[], JsonPeer.Totals, WindowStore<Bytes, byte[]>> store = store(job);
                purchases(topic).groupByKey().windowedBy(TUMBLING)
                    .aggregate(JsonPeer.Totals::new, (key, purchase, sum) -> sum.add(purchase), store.withValueSerde(totals))
                    .toStream().to(job.output(), Produced.with(WINDOWED, totals));
            }
            default -> throw new IllegalArgumentException("there is no topology " + job.text("topology"));
        }
    }
}
