import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.CogroupedKStream;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Named;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.SlidingWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.Suppressed.BufferConfig;
import org.apache.kafka.streams.kstream.TimeWindowedKStream;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.state.SessionStore;
import org.apache.kafka.streams.state.WindowStore;

final class Windows implements Family {
    private static final TimeWindows TUMBLING = TimeWindows.ofSizeAndGrace(ofMillis(10), ofMillis(5));
    private static final TimeWindows HOPPING =
            TimeWindows.ofSizeAndGrace(ofMillis(10), ofMillis(3)).advanceBy(ofMillis(4));
    private static final SlidingWindows SLIDING = SlidingWindows.ofTimeDifferenceAndGrace(ofMillis(10), ofMillis(5));
    private static final SessionWindows SESSIONS = SessionWindows.ofInactivityGapAndGrace(ofMillis(6), ofMillis(8));

    private static String append(String key, String value, String text) {
        return text + "+" + value;
    }

    private static String merge(String key, String text, String session) {
        return text + "(" + session + ")";
    }

    private static String concatenate(String text, String value) {
        return value == null ? text : text + "," + value;
    }

    /** A windowed key gets its serde only from one that is given explicitly. */
    private static <V, S extends StateStore> Materialized<String, V, S> unnamed() {
        return Materialized.with(Serdes.String(), null);
    }

    private static <S extends StateStore> Materialized<String, String, S> named(String name) {
        return Materialized.<String, String, S>as(name).withKeySerde(Serdes.String());
    }

    private static KGroupedStream<String, String> byKey(StreamsBuilder builder, String topic) {
        return builder.<String, String>stream(topic).groupByKey(Grouped.with(Serdes.String(), Serdes.String()));
    }

    private static KGroupedStream<String, String> byKey(StreamsBuilder builder) {
        return byKey(builder, "in");
    }

    private static KGroupedStream<String, String> byInitial(StreamsBuilder builder) {
        return builder.<String, String>stream("in").groupBy((key, value) -> Texts.initial(value));
    }

    private static CogroupedKStream<String, String> cogrouped(StreamsBuilder builder) {
        KGroupedStream<String, String> left = byKey(builder);
        KGroupedStream<String, String> right = byKey(builder, "more");
        return left.cogroup(Windows::append).cogroup(right, (key, value, text) -> text + "*" + value);
    }

    private static void countWindows(KTable<Windowed<String>, Long> table) {
        table.groupBy((key, count) -> KeyValue.pair(key.key(), count), Grouped.with(Serdes.String(), Serdes.Long()))
                .reduce(Long::sum, (sum, count) -> sum - count)
                .toStream()
                .to("sums");
    }

    private static void writeAndCountWindows(KTable<Windowed<String>, Long> table) {
        table.toStream().to("out");
        countWindows(table);
    }

    public static void tumblingCount(StreamsBuilder builder) {
        byKey(builder).windowedBy(TUMBLING).count().toStream().to("out");
    }

    public static void tumblingRepartitioned(StreamsBuilder builder) {
        TimeWindows windows = TimeWindows.ofSizeAndGrace(ofMillis(10), ofHours(1));
        writeAndCountWindows(byInitial(builder).windowedBy(windows).count(unnamed()));
    }

    public static void hoppingAggregate(StreamsBuilder builder) {
        byKey(builder).windowedBy(HOPPING)
                .aggregate(() -> "0", Windows::append, Named.as("add"), named("texts"))
                .toStream()
                .to("out");
    }

    public static void hoppingReduce(StreamsBuilder builder) {
        Materialized<String, String, WindowStore<Bytes, byte[]>> store = unnamed();
        byKey(builder).windowedBy(HOPPING).reduce(Windows::concatenate, store.withCachingDisabled())
                .toStream().to("out");
    }

    public static void tumblingDeleting(StreamsBuilder builder) {
        byKey(builder).windowedBy(TUMBLING)
                .<String>aggregate(() -> "0",
                        (key, value, text) -> Texts.number(value) % 4 == 0 && !text.equals("0") ? null : text + value)
                .toStream()
                .to("out");
    }

    public static void slidingAggregate(StreamsBuilder builder) {
        byKey(builder).windowedBy(SLIDING).aggregate(() -> "0", Windows::append).toStream().to("out");
    }

    public static void slidingReduce(StreamsBuilder builder) {
        SlidingWindows wide = SlidingWindows.ofTimeDifferenceWithNoGrace(ofMillis(30));
        byKey(builder).windowedBy(wide).reduce(Windows::concatenate).toStream().to("out");
    }

    public static void slidingCount(StreamsBuilder builder) {
        SlidingWindows windows = SlidingWindows.ofTimeDifferenceAndGrace(ofMillis(7), ofHours(1));
        writeAndCountWindows(byInitial(builder).windowedBy(windows).count(unnamed()));
    }

    public static void sessionAggregate(StreamsBuilder builder) {
        byKey(builder).windowedBy(SESSIONS).aggregate(() -> "0", Windows::append, Windows::merge).toStream().to("out");
    }

    public static void sessionReduce(StreamsBuilder builder) {
        Materialized<String, String, SessionStore<Bytes, byte[]>> store = unnamed();
        byKey(builder).windowedBy(SESSIONS).reduce(Windows::concatenate, store.withCachingDisabled())
                .toStream().to("out");
    }

    public static void sessionCount(StreamsBuilder builder) {
        SessionWindows windows = SessionWindows.ofInactivityGapAndGrace(ofMillis(6), ofHours(1));
        writeAndCountWindows(byInitial(builder).windowedBy(windows).count(unnamed()));
    }

    private static void countFinally(TimeWindowedKStream<String, String> windowed) {
        Materialized<String, Long, WindowStore<Bytes, byte[]>> store = unnamed();
        windowed.emitStrategy(EmitStrategy.onWindowClose()).count(store.withRetention(ofHours(24)))
                .toStream().to("out");
    }

    public static void finalTumbling(StreamsBuilder builder) {
        countFinally(byKey(builder).windowedBy(TUMBLING));
    }

    public static void finalHopping(StreamsBuilder builder) {
        countFinally(byKey(builder).windowedBy(HOPPING));
    }

    public static void finalSliding(StreamsBuilder builder) {
        countFinally(byKey(builder).windowedBy(SLIDING));
    }

    public static void finalSessions(StreamsBuilder builder) {
        byKey(builder).windowedBy(SESSIONS)
                .emitStrategy(EmitStrategy.onWindowClose())
                .aggregate(() -> "0", Windows::append, Windows::merge)
                .toStream()
                .to("out");
    }

    public static void cogroupHopping(StreamsBuilder builder) {
        cogrouped(builder).windowedBy(HOPPING).aggregate(() -> "0", unnamed()).toStream().to("out");
    }

    public static void cogroupSliding(StreamsBuilder builder) {
        cogrouped(builder).windowedBy(SLIDING).aggregate(() -> "0", Named.as("both"), named("texts"))
                .toStream().to("out");
    }

    public static void cogroupSessions(StreamsBuilder builder) {
        cogrouped(builder).windowedBy(SESSIONS).aggregate(() -> "0", Windows::merge, unnamed()).toStream().to("out");
    }

    public static void suppressTimeLimit(StreamsBuilder builder) {
        builder.table("in").suppress(Suppressed.untilTimeLimit(ofMillis(12), BufferConfig.unbounded()))
                .toStream().to("out");
    }

    public static void suppressMaxRecords(StreamsBuilder builder) {
        byKey(builder).reduce(Windows::concatenate)
                .suppress(Suppressed.untilTimeLimit(ofMillis(30), BufferConfig.maxRecords(3)).withName("calm"))
                .toStream()
                .to("out");
    }

    public static void suppressMaxBytes(StreamsBuilder builder) {
        byKey(builder).reduce(Windows::concatenate)
                .suppress(Suppressed.untilTimeLimit(ofMillis(40), BufferConfig.maxBytes(150).withLoggingDisabled()))
                .toStream()
                .to("out");
    }

    public static void suppressThenRegroup(StreamsBuilder builder) {
        countWindows(byKey(builder).windowedBy(TUMBLING).count()
                .suppress(Suppressed.untilTimeLimit(ofMillis(6), BufferConfig.unbounded())));
    }

    private static void suppressUntilClosed(KTable<Windowed<String>, Long> counts) {
        counts.suppress(Suppressed.untilWindowCloses(BufferConfig.unbounded())).toStream().to("out");
    }

    public static void suppressHopping(StreamsBuilder builder) {
        suppressUntilClosed(byKey(builder).windowedBy(HOPPING).count());
    }

    public static void suppressSliding(StreamsBuilder builder) {
        suppressUntilClosed(byKey(builder).windowedBy(SLIDING).count());
    }

    public static void suppressSessions(StreamsBuilder builder) {
        suppressUntilClosed(byKey(builder).windowedBy(SESSIONS).count());
    }

    public static void suppressCogroup(StreamsBuilder builder) {
        cogrouped(builder).windowedBy(TUMBLING)
                .aggregate(() -> "0", unnamed())
                .filter((key, text) -> text.length() % 3 != 0)
                .suppress(Suppressed.untilWindowCloses(BufferConfig.maxRecords(1000).shutDownWhenFull())
                        .withName("closed"))
                .toStream()
                .to("out");
    }
}
