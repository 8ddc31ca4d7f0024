import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Named;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.TableJoined;
import org.apache.kafka.streams.kstream.TimeWindowedKStream;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.WindowStore;

final class TableJoins implements Family {
    private static KTable<String, String> table(StreamsBuilder builder, String topic) {
        return builder.table(topic);
    }

    private static Materialized<String, String, KeyValueStore<Bytes, byte[]>> store(String name) {
        return Materialized.as(name);
    }

    private static String both(String left, String right) {
        return left + "+" + right;
    }

    private static String some(String left, String right) {
        return (Texts.number(left) + Texts.number(right)) % 4 == 0 ? null : both(left, right);
    }

    private static boolean most(String key, String value) {
        return Texts.number(value) % 3 != 0;
    }

    private static String foreignKey(String value) {
        return Texts.number(value) % 5 == 0 ? null : Texts.initial(value);
    }

    private static void writeWithCounts(KTable<String, String> rows) {
        rows.toStream().to("out");
        rows.groupBy((key, value) -> KeyValue.pair(Texts.initial(value), value))
                .count()
                .filter((key, count) -> count != 0)
                .toStream()
                .to("counts");
    }

    public static void inner(StreamsBuilder builder) {
        table(builder, "left").join(table(builder, "right"), TableJoins::both).toStream().to("out");
    }

    public static void left(StreamsBuilder builder) {
        table(builder, "left").leftJoin(table(builder, "right"), TableJoins::both, Named.as("j")).toStream().to("out");
    }

    public static void outer(StreamsBuilder builder) {
        table(builder, "left").outerJoin(table(builder, "right"), TableJoins::some).toStream().to("out");
    }

    public static void innerCounted(StreamsBuilder builder) {
        KTable<String, String> left = table(builder, "left");
        KTable<String, String> right = table(builder, "right");
        writeWithCounts(left.filter(TableJoins::most).join(right, TableJoins::some));
    }

    public static void leftStored(StreamsBuilder builder) {
        writeWithCounts(table(builder, "left").leftJoin(table(builder, "right").filter(TableJoins::most),
                TableJoins::some, Materialized.<String, String, KeyValueStore<Bytes, byte[]>>with(null, null)));
    }

    public static void outerUncached(StreamsBuilder builder) {
        table(builder, "left")
                .outerJoin(table(builder, "right"), TableJoins::some, Named.as("j"), store("s").withCachingDisabled())
                .filter(TableJoins::most)
                .toStream()
                .to("out");
    }

    public static void chained(StreamsBuilder builder) {
        KTable<String, String> either = table(builder, "left").outerJoin(table(builder, "right"), TableJoins::some);
        KTable<String, String> all = table(builder, "third").leftJoin(either, TableJoins::both);
        writeWithCounts(all);
        builder.<String, String>stream("events").join(all, TableJoins::both).to("enriched");
    }

    private static KTable<Windowed<String>, Long> oddCounts(StreamsBuilder builder, String topic) {
        return builder.<String, String>stream(topic)
                .groupByKey(Grouped.with(Serdes.String(), Serdes.String()))
                .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMillis(40), Duration.ofHours(1)))
                .count()
                .filter((key, count) -> count % 2 == 1);
    }

    public static void windowed(StreamsBuilder builder) {
        oddCounts(builder, "left")
                .join(oddCounts(builder, "right"), (a, b) -> 100 * a + b)
                .toStream()
                .to("out", Produced.valueSerde(Serdes.Long()));
    }

    private static TimeWindowedKStream<String, String> inWindows(StreamsBuilder builder, String topic, Duration grace) {
        return builder.<String, String>stream(topic)
                .groupByKey(Grouped.with(Serdes.String(), Serdes.String()))
                .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMillis(20), grace));
    }

    private static KTable<Windowed<String>, Long> finalCounts(StreamsBuilder builder, String topic) {
        return inWindows(builder, topic, Duration.ZERO)
                .emitStrategy(EmitStrategy.onWindowClose())
                .count(Materialized.<String, Long, WindowStore<Bytes, byte[]>>with(null, null)
                        .withRetention(Duration.ofHours(24)));
    }

    public static void finalResults(StreamsBuilder builder) {
        finalCounts(builder, "left")
                .join(finalCounts(builder, "right"), (a, b) -> 100 * a + b)
                .toStream()
                .to("out", Produced.valueSerde(Serdes.Long()));
    }

    public static void finalLookups(StreamsBuilder builder) {
        inWindows(builder, "left", Duration.ofHours(1))
                .count()
                .toStream()
                .join(inWindows(builder, "right", Duration.ZERO).emitStrategy(EmitStrategy.onWindowClose()).count(),
                        (a, b) -> 100 * a + b)
                .to("out", Produced.valueSerde(Serdes.Long()));
    }

    public static void foreignInner(StreamsBuilder builder) {
        table(builder, "left")
                .join(table(builder, "right"), TableJoins::foreignKey, TableJoins::both)
                .toStream()
                .to("out");
    }

    public static void foreignLeft(StreamsBuilder builder) {
        table(builder, "left")
                .leftJoin(table(builder, "right"), TableJoins::foreignKey, TableJoins::both,
                        TableJoined.<String, String>as("j"))
                .toStream()
                .to("out");
    }

    public static void foreignStored(StreamsBuilder builder) {
        KTable<String, String> left = table(builder, "left");
        KTable<String, String> right = table(builder, "right");
        KTable<String, String> padded =
                left.mapValues(value -> value + "." + "\u00e9".repeat((int) (Texts.number(value) % 20)));
        writeWithCounts(padded.join(right.filter(TableJoins::most),
                (String key, String value) -> key.equals("a") ? key : Texts.initial(value), TableJoins::some,
                TableJoined.<String, String>as("j"), store("s")));
    }

    public static void foreignChained(StreamsBuilder builder) {
        KTable<String, String> left = table(builder, "left");
        KTable<String, String> right = table(builder, "right");
        KTable<String, String> third = table(builder, "third");
        KTable<String, String> first = left.leftJoin(right, TableJoins::foreignKey, TableJoins::both);
        writeWithCounts(first.join(third, Texts::initial, TableJoins::both).leftJoin(left, TableJoins::both));
    }
}
