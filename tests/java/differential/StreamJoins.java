import static java.time.Duration.ofMillis;

import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.GlobalKTable;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Named;
import org.apache.kafka.streams.kstream.StreamJoined;

final class StreamJoins implements Family {
    private static KStream<String, String> stream(StreamsBuilder builder, String topic) {
        return builder.stream(topic);
    }

    private static String both(String left, String right) {
        return left + "+" + right;
    }

    private static String withKey(String key, String left, String right) {
        return key + ":" + both(left, right);
    }

    private static String newKey(String key, String value) {
        return Texts.number(value) % 5 == 0 ? null : Texts.initial(value);
    }

    private static JoinWindows within(long difference, long grace) {
        return JoinWindows.ofTimeDifferenceAndGrace(ofMillis(difference), ofMillis(grace));
    }

    private static StreamJoined<String, String, String> stores(String name) {
        return StreamJoined.as(name);
    }

    public static void inner(StreamsBuilder builder) {
        stream(builder, "left").join(stream(builder, "right"), StreamJoins::both, within(10, 0)).to("out");
    }

    public static void innerPatient(StreamsBuilder builder) {
        stream(builder, "left").join(stream(builder, "right"), StreamJoins::both, within(10, 3_600_000)).to("out");
    }

    public static void left(StreamsBuilder builder) {
        stream(builder, "left").leftJoin(stream(builder, "right"), StreamJoins::withKey, within(6, 4)).to("out");
    }

    public static void outer(StreamsBuilder builder) {
        stream(builder, "left").outerJoin(stream(builder, "right"), StreamJoins::withKey, within(6, 4)).to("out");
    }

    public static void outerLopsided(StreamsBuilder builder) {
        JoinWindows windows = within(9, 1).before(ofMillis(0));
        stream(builder, "left")
                .outerJoin(stream(builder, "right"), StreamJoins::both, windows, stores("s").withName("j"))
                .to("out");
    }

    public static void leftShifted(StreamsBuilder builder) {
        JoinWindows windows = within(12, 5).after(ofMillis(-3));
        stream(builder, "left").leftJoin(stream(builder, "right"), StreamJoins::both, windows, stores("s")).to("out");
    }

    public static void innerRekeyed(StreamsBuilder builder) {
        KStream<String, String> left = stream(builder, "left");
        KStream<String, String> right = stream(builder, "right");
        StreamJoined<String, String, String> options = stores(null).withName("j").withLoggingDisabled();
        left.selectKey(StreamJoins::newKey)
                .join(right.selectKey(StreamJoins::newKey), StreamJoins::both, within(8, 5), options)
                .to("out");
    }

    public static void outerRekeyed(StreamsBuilder builder) {
        KStream<String, String> left = stream(builder, "left");
        KStream<String, String> right = stream(builder, "right");
        left.selectKey(StreamJoins::newKey)
                .outerJoin(right.selectKey(StreamJoins::newKey), StreamJoins::both, within(5, 3))
                .to("out");
    }

    public static void withItself(StreamsBuilder builder) {
        KStream<String, String> stream = stream(builder, "in").selectKey(StreamJoins::newKey);
        stream.leftJoin(stream, StreamJoins::both, within(4, 2)).to("out");
    }

    public static void tableInner(StreamsBuilder builder) {
        stream(builder, "left").join(builder.<String, String>table("right"), StreamJoins::withKey).to("out");
    }

    public static void tableLeft(StreamsBuilder builder) {
        KTable<String, String> table = builder.<String, String>table("right")
                .filter((key, value) -> Texts.number(value) % 3 != 0)
                .mapValues(value -> value + "!");
        stream(builder, "left").leftJoin(table, StreamJoins::withKey).to("out");
    }

    public static void tableRekeyed(StreamsBuilder builder) {
        KTable<String, String> table = builder.table("right");
        KStream<String, String> stream = stream(builder, "left").selectKey(StreamJoins::newKey);
        stream.join(table, StreamJoins::both).to("inner");
        stream.leftJoin(table, StreamJoins::both).to("outer");
        stream.join(table, StreamJoins::both, Joined.<String, String, String>as("j")).to("named");
    }

    public static void globalInner(StreamsBuilder builder) {
        GlobalKTable<String, String> table = builder.globalTable("right");
        stream(builder, "left").join(table, StreamJoins::newKey, StreamJoins::withKey).to("out");
    }

    public static void globalLeft(StreamsBuilder builder) {
        GlobalKTable<String, String> table = builder.globalTable("right");
        KStream<String, String> joined = stream(builder, "left")
                .selectKey(StreamJoins::newKey)
                .leftJoin(table, StreamJoins::newKey, StreamJoins::withKey, Named.as("j"));
        joined.to("out");
        joined.groupByKey().count().toStream().to("counts");
    }
}
