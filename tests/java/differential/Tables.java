import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedTable;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Named;
import org.apache.kafka.streams.state.KeyValueStore;

final class Tables implements Family {
    private static boolean isEven(String key, String value) {
        return Texts.number(value) % 2 == 0;
    }

    private static String joined(String key, String value) {
        return key + value;
    }

    private static String unlessThird(String value) {
        return Texts.number(value) % 3 == 0 ? null : value;
    }

    private static KeyValue<String, String> byInitial(String key, String value) {
        long number = Texts.number(value);
        return KeyValue.pair(number % 7 == 0 ? null : Texts.initial(value), number % 11 == 0 ? null : value);
    }

    private static Long add(String key, String value, Long sum) {
        return sum + Texts.number(value);
    }

    private static Long subtract(String key, String value, Long sum) {
        long rest = sum - Texts.number(value);
        return rest == 0 ? null : rest;
    }

    private static <V> Materialized<String, V, KeyValueStore<Bytes, byte[]>> store(String name) {
        return Materialized.as(name);
    }

    private static Materialized<String, Long, KeyValueStore<Bytes, byte[]>> longs() {
        return Materialized.with(Serdes.String(), Serdes.Long());
    }

    public static void sources(StreamsBuilder builder) {
        builder.table("in").toStream().to("bare");
        builder.table("right", Consumed.as("read"), store("rows")).toStream(Named.as("updates")).to("stored");
    }

    public static void derivedWithoutStores(StreamsBuilder builder) {
        KTable<String, String> in = builder.table("in");
        in.filter(Tables::isEven).mapValues(Tables::joined).toStream().to("even");
        in.mapValues(Tables::unlessThird, Named.as("map")).filterNot(Tables::isEven, Named.as("odd")).toStream()
                .to("odd");
        in.filter(Tables::isEven, Materialized.with(null, null))
                .mapValues(Tables::joined, Named.as("unnamed-stores"), Materialized.with(null, null))
                .toStream()
                .to("numbered");
    }

    public static void derivedFromAStore(StreamsBuilder builder) {
        KTable<String, String> in = builder.table("in", store("rows"));
        in.filter(Tables::isEven).toStream().to("even");
        in.mapValues(Tables::unlessThird).filterNot(Tables::isEven).toStream().to("odd");
        in.filter(Tables::isEven, store("even-rows")).toStream().to("stored");
    }

    public static void derivedWithStores(StreamsBuilder builder) {
        KTable<String, String> in = builder.table("in");
        in.filterNot(Tables::isEven, Named.as("odd"), store("odd-rows")).toStream().to("odd");
        KTable<String, String> mapped =
                in.mapValues(Tables::unlessThird, Tables.<String>store("mapped").withLoggingDisabled());
        mapped.filter(Tables::isEven).toStream().to("even");
        mapped.groupBy(Tables::byInitial).count().toStream().to("counts");
    }

    public static void materializedLate(StreamsBuilder builder) {
        KTable<String, String> in = builder.table("in");
        in.filter(Tables::isEven).toStream().to("before");
        in.filterNot(Tables::isEven).mapValues(Tables::joined).groupBy(Tables::byInitial).count().toStream()
                .to("counts");
        in.filter(Tables::isEven).toStream().to("after");
    }

    public static void fromStreams(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in");
        in.toTable().toStream().to("bare");
        in.toTable(store("latest")).filter(Tables::isEven).toStream().to("even");
        in.selectKey((key, value) -> value).toTable().groupBy(Tables::byInitial).count().toStream().to("counts");
        in.selectKey((key, value) -> value).toTable(Named.as("by-value")).toStream().to("rekeyed");
    }

    public static void regrouped(StreamsBuilder builder) {
        KGroupedTable<String, String> groups = builder.<String, String>table("in").groupBy(Tables::byInitial);
        groups.count().toStream().to("counts");
        groups.aggregate(() -> 0L, Tables::add, Tables::subtract, longs()).toStream().to("sums");
        groups.reduce((all, value) -> all + "+" + value, (all, value) -> all.length() > 80 ? null : all + "-" + value)
                .toStream()
                .to("histories");
    }

    public static void namedRegrouping(StreamsBuilder builder) {
        KGroupedTable<String, String> groups =
                builder.<String, String>table("in").groupBy(Tables::byInitial, Grouped.as("initials"));
        groups.count(Named.as("count"), store("counts")).toStream().to("counts");
        builder.<String, String>table("right").groupBy(Tables::byInitial).count(store("others")).toStream().to("others");
        groups.aggregate(() -> 0L, Tables::add, Tables::subtract, Named.as("sum"), longs()).toStream().to("sums");
    }

    public static void longChanges(StreamsBuilder builder) {
        builder.<String, String>table("in")
                .groupBy((key, value) -> KeyValue.pair("all", value + ".".repeat((int) Texts.number(value) * 3)))
                .aggregate(() -> 0L, Tables::add, Tables::subtract, longs())
                .toStream()
                .to("sums");
    }
}
