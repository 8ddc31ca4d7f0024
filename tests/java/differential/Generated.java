import static java.time.Duration.ofMillis;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.GlobalKTable;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Named;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.SlidingWindows;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.Suppressed.BufferConfig;
import org.apache.kafka.streams.kstream.TableJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.ValueJoiner;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.kstream.internals.NamedInternal;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.state.KeyValueStore;

/** Makes the calls that tests/conformance/differential/generated/calls.hpp describes. */
final class Generated implements Family {
    private static final int SOURCE_TABLES = 4;
    private static final ValueJoiner<String, String, String> BLEND = Generated::blend;
    private static final Function<String, String> REFERENCE =
            value -> Texts.number(value) % 5 == 0 ? null : otherKey(null, value);

    private final GlobalKTable<String, String> global;
    private final List<KStream<String, String>> streams = new ArrayList<>();
    private final List<KGroupedStream<String, String>> groupings = new ArrayList<>();
    private final List<KTable<String, String>> tables = new ArrayList<>();

    // The current call.
    private String operator;
    private int first;
    private int second;
    private String name;
    private Named named;
    private boolean hasStore;
    private String storeName;

    public static void streams(StreamsBuilder builder, List<String> calls) {
        Generated generated = new Generated(builder);
        calls.forEach(generated::make);
        generated.writeResults();
    }

    public static void tables(StreamsBuilder builder, List<String> calls) {
        streams(builder, calls);
    }

    public static void trees(StreamsBuilder builder, List<String> calls) {
        streams(builder, calls);
    }

    private static String blend(String a, String b) {
        long sum = 7 * Texts.number(a) + 3 * Texts.number(b) + (a != null ? 1 : 0) + (b != null ? 2 : 0);
        return Texts.initial(b != null ? b : a) + sum % 100;
    }

    private static boolean passes(String key, String value) {
        return Texts.number(value) % 4 != 0;
    }

    private static String changed(String value) {
        return Texts.number(value) % 9 == 0 ? null : blend(value, null);
    }

    private static List<String> copies(String value) {
        return Collections.nCopies((int) (Texts.number(value) % 3), value);
    }

    private static String otherKey(String key, String value) {
        return String.valueOf((char) ('a' + Texts.number(value) % 3));
    }

    private static String fold(String key, String value, String all) {
        return blend(all, value);
    }

    /** Weir does not call a reducer with null. */
    private static String reduce(String all, String value) {
        return value == null ? all : blend(all, value);
    }

    private static String addRow(String key, String value, String sum) {
        return "s" + (Texts.number(sum) + Texts.number(value) + 1);
    }

    private static String subtractRow(String key, String value, String sum) {
        long rest = Texts.number(sum) - Texts.number(value) - 1;
        return rest <= 0 ? null : "s" + rest;
    }

    private Generated(StreamsBuilder builder) {
        global = builder.globalTable("global");
        for (String topic : List.of("in", "more")) streams.add(builder.stream(topic));
        for (int i = 0; i < SOURCE_TABLES; i++) tables.add(builder.table("t" + i));
        groupings.add(streams.get(0).groupByKey());
    }

    private void make(String call) {
        String[] words = call.split(" ");
        operator = words[0];
        first = Integer.parseInt(words[1]);
        second = Integer.parseInt(words[2]);
        name = words[3].equals("-") ? null : words[3];
        named = name == null ? NamedInternal.empty() : Named.as(name);
        hasStore = !words[4].equals("-");
        storeName = words[4].length() == 1 ? null : words[4];

        KStream<String, String> stream = makeStream();
        KTable<String, String> table = makeTable();
        if (stream != null) {
            streams.add(stream);
        } else if (table != null) {
            tables.add(table);
        } else {
            groupings.add(switch (operator) {
                case "group_by" -> first(streams).groupBy(Generated::otherKey, Grouped.as(name));
                case "group_by_key" -> first(streams).groupByKey(Grouped.as(name));
                default -> throw new IllegalArgumentException("there is no operator " + operator);
            });
        }
    }

    private void writeResults() {
        for (int i = 2; i < streams.size(); i++) streams.get(i).to("stream-" + (i - 2));
        for (int i = SOURCE_TABLES; i < tables.size(); i++) tables.get(i).toStream().to("table-" + (i - SOURCE_TABLES));
    }

    private <T> T first(List<T> items) {
        return items.get(items.size() - 1 - first % items.size());
    }

    private <T> T second(List<T> items) {
        return items.get(items.size() - 1 - second % items.size());
    }

    /** A windowed key gets its serde only from one that is given explicitly. */
    private <V, S extends StateStore> Materialized<String, V, S> anyStore() {
        if (storeName == null) return Materialized.with(Serdes.String(), null);
        return Materialized.<String, V, S>as(storeName).withKeySerde(Serdes.String());
    }

    private <V> Materialized<String, V, KeyValueStore<Bytes, byte[]>> store() {
        return anyStore();
    }

    private KStream<String, String> makeStream() {
        KStream<String, String> stream = first(streams);
        KGroupedStream<String, String> grouping = first(groupings);
        JoinWindows windows = JoinWindows.ofTimeDifferenceAndGrace(ofMillis(5), ofMillis(3));
        StreamJoined<String, String, String> joined = StreamJoined.<String, String, String>as(storeName).withName(name);
        return switch (operator) {
            case "filter" -> stream.filter(Generated::passes, named);
            case "map_values" -> stream.mapValues(Generated::changed, named);
            case "flat_map_values" -> stream.flatMapValues(Generated::copies, named);
            case "select_key" -> stream.selectKey(Generated::otherKey, named);
            case "branch" -> stream.split(named).branch(Generated::passes).noDefaultBranch().values().iterator().next();
            case "merge" -> stream.merge(second(streams), named);
            case "repartition" -> stream.repartition(Repartitioned.as(name));
            case "to_stream" -> first(tables).toStream(named);
            case "join" -> stream.join(second(streams), BLEND, windows, joined);
            case "left_join" -> stream.leftJoin(second(streams), BLEND, windows, joined);
            case "outer_join" -> stream.outerJoin(second(streams), BLEND, windows, joined);
            case "lookup" -> stream.join(second(tables), BLEND, Joined.as(name));
            case "left_lookup" -> stream.leftJoin(second(tables), BLEND, Joined.as(name));
            case "global_lookup" -> stream.join(global, Generated::otherKey, BLEND, named);
            case "global_left_lookup" -> stream.leftJoin(global, Generated::otherKey, BLEND, named);
            case "hopping" -> flattened(grouping
                    .windowedBy(TimeWindows.ofSizeAndGrace(ofMillis(10), ofMillis(3)).advanceBy(ofMillis(5)))
                    .<String>aggregate(() -> "z", Generated::fold, named, anyStore()));
            case "sliding" -> flattened(grouping
                    .windowedBy(SlidingWindows.ofTimeDifferenceAndGrace(ofMillis(5), ofMillis(3)))
                    .<String>aggregate(() -> "z", Generated::fold, named, anyStore()));
            case "sessions" -> flattened(grouping
                    .windowedBy(SessionWindows.ofInactivityGapAndGrace(ofMillis(5), ofMillis(3)))
                    .reduce(Generated::reduce, named, anyStore()));
            default -> null;
        };
    }

    private KStream<String, String> flattened(KTable<Windowed<String>, String> table) {
        return (second % 2 == 1 ? table.suppress(Suppressed.untilWindowCloses(BufferConfig.unbounded())) : table)
                .toStream()
                .map((key, value) -> KeyValue.pair(key.key(),
                        value == null ? null : blend("w" + key.window().start() % 100, value)));
    }

    private KTable<String, String> makeTable() {
        KTable<String, String> table = first(tables);
        KTable<String, String> right = second(tables);
        KStream<String, String> stream = first(streams);
        KGroupedStream<String, String> grouping = first(groupings);
        return switch (operator) {
            case "to_table" -> hasStore ? stream.toTable(named, store()) : stream.toTable(named);
            case "filter_rows" ->
                hasStore ? table.filter(Generated::passes, named, store()) : table.filter(Generated::passes, named);
            case "map_rows" -> hasStore
                    ? table.mapValues(Generated::changed, named, store())
                    : table.mapValues(Generated::changed, named);
            case "suppress" ->
                table.suppress(Suppressed.<String>untilTimeLimit(ofMillis(5), BufferConfig.unbounded()).withName(name));
            case "regroup" -> table
                    .groupBy((key, value) -> KeyValue.pair(otherKey(key, value), value), Grouped.as(name))
                    .aggregate(() -> "s", Generated::addRow, Generated::subtractRow, this.<String>store());
            case "count" -> (hasStore ? grouping.count(named, store()) : grouping.count(named))
                    .mapValues((key, count) -> Texts.initial(key) + count);
            case "reduce" -> grouping.reduce(Generated::reduce, named, store());
            case "aggregate" -> grouping.aggregate(() -> "z", Generated::fold, named, store());
            case "cogroup" -> stream.groupByKey()
                    .<String>cogroup(Generated::fold)
                    .cogroup(second(streams).groupByKey(Grouped.as("other" + tables.size())), Generated::fold)
                    .aggregate(() -> "z", named, store());
            case "join_rows" -> hasStore ? table.join(right, BLEND, named, store()) : table.join(right, BLEND, named);
            case "left_join_rows" ->
                hasStore ? table.leftJoin(right, BLEND, named, store()) : table.leftJoin(right, BLEND, named);
            case "outer_join_rows" ->
                hasStore ? table.outerJoin(right, BLEND, named, store()) : table.outerJoin(right, BLEND, named);
            case "foreign_join" -> table.join(right, REFERENCE, BLEND, TableJoined.<String, String>as(name), store());
            case "foreign_left_join" ->
                table.leftJoin(right, REFERENCE, BLEND, TableJoined.<String, String>as(name), store());
            default -> null;
        };
    }
}
