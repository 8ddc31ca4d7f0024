import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.CogroupedKStream;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Named;
import org.apache.kafka.streams.state.KeyValueStore;

final class Aggregations implements Family {
    private static String initialOf(String key, String value) {
        return value == null ? null : Texts.initial(value);
    }

    private static Long add(String key, String value, Long sum) {
        return sum + Texts.number(value);
    }

    private static Long take(String key, String value, Long sum) {
        return sum - Texts.number(value);
    }

    private static String concatenate(String all, String value) {
        return Texts.number(value) % 5 == 0 ? null : all + value;
    }

    private static Materialized<String, Long, KeyValueStore<Bytes, byte[]>> longs() {
        return Materialized.with(Serdes.String(), Serdes.Long());
    }

    private static Materialized<String, Long, KeyValueStore<Bytes, byte[]>> longs(String name) {
        return Materialized.<String, Long, KeyValueStore<Bytes, byte[]>>as(name).withValueSerde(Serdes.Long());
    }

    public static void byKey(StreamsBuilder builder) {
        KGroupedStream<String, String> groups = builder.<String, String>stream("in").groupByKey();
        groups.count().toStream().to("counts");
        groups.count(longs()).toStream().to("skipped-number");
        groups.reduce(Aggregations::concatenate).toStream().to("reduced");
        groups.aggregate(() -> ">", (key, value, all) -> concatenate(all, value)).toStream().to("appended");
    }

    public static void repartitioned(StreamsBuilder builder) {
        KGroupedStream<String, String> groups = builder.<String, String>stream("in").groupBy(Aggregations::initialOf);
        groups.count(Named.as("count")).toStream().to("counts");
        groups.reduce(Aggregations::concatenate).toStream().to("reduced");
        groups.aggregate(() -> 100L, Aggregations::add, Named.as("sum"), longs("sums")).toStream().to("sums");
    }

    public static void namedGrouping(StreamsBuilder builder) {
        KGroupedStream<String, String> groups =
                builder.<String, String>stream("in").groupBy(Aggregations::initialOf, Grouped.as("initials"));
        groups.count(longs("counts")).toStream().to("counts");
        builder.<String, String>stream("right").groupBy(Aggregations::initialOf).count().toStream().to("others");
        groups.reduce(Aggregations::concatenate, Named.as("reduce"), Materialized.as("reduced")).toStream()
                .to("reduced");
    }

    public static void oldValues(StreamsBuilder builder) {
        KGroupedStream<String, String> groups = builder.<String, String>stream("in").groupByKey();
        KTable<String, Long> counts = groups.count();
        counts.filter((key, count) -> count % 2 == 0).toStream().to("even");
        counts.groupBy((key, count) -> KeyValue.pair(count.toString(), key)).count().toStream().to("histogram");
        groups.reduce(Aggregations::concatenate)
                .groupBy((key, all) -> KeyValue.pair(Texts.initial(all), all))
                .count()
                .toStream()
                .to("initials");
    }

    public static void cogroup(StreamsBuilder builder) {
        KGroupedStream<String, String> left = builder.<String, String>stream("in").groupByKey();
        KGroupedStream<String, String> right = builder.<String, String>stream("right").groupBy(Aggregations::initialOf);
        CogroupedKStream<String, Long> both = left.cogroup(Aggregations::add).cogroup(right, Aggregations::take);
        both.aggregate(() -> 1000L, longs()).toStream().to("balances");
        both.aggregate(() -> 0L, longs()).filter((key, sum) -> sum > 0).toStream().to("positive");
    }

    public static void namedCogroup(StreamsBuilder builder) {
        KGroupedStream<String, String> left =
                builder.<String, String>stream("in").groupBy(Aggregations::initialOf, Grouped.as("lefts"));
        KGroupedStream<String, String> right =
                builder.<String, String>stream("right").groupBy(Aggregations::initialOf, Grouped.as("rights"));
        left.cogroup(Aggregations::add)
                .cogroup(right, Aggregations::take)
                .aggregate(() -> 0L, Named.as("both"), longs("sums"))
                .toStream()
                .to("sums");
    }
}
