import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Branched;
import org.apache.kafka.streams.kstream.BranchedKStream;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Named;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.processor.RecordContext;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.TimestampExtractor;
import org.apache.kafka.streams.processor.TopicNameExtractor;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.Stores;

final class Stateless implements Family {
    private static boolean isEven(String key, String value) {
        return Texts.number(value) % 2 == 0;
    }

    private static boolean isThird(String key, String value) {
        return Texts.number(value) % 3 == 0;
    }

    private static String valueOf(String key, String value) {
        return value;
    }

    private static String joined(String key, String value) {
        return Texts.show(key) + value;
    }

    private static KeyValue<String, String> swapped(String key, String value) {
        return KeyValue.pair(value, key);
    }

    private static List<KeyValue<String, String>> bothWays(String key, String value) {
        return Arrays.asList(KeyValue.pair(key, value), KeyValue.pair(value, key));
    }

    private static List<String> repeated(String value) {
        return Collections.nCopies((int) (Texts.number(value) % 3), value);
    }

    private static void nothing(String key, String value) {}

    public static void chain(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in");
        in.filter(Stateless::isEven).map(Stateless::swapped).peek(Stateless::nothing).flatMap(Stateless::bothWays)
                .to("even");
        in.filterNot(Stateless::isEven).mapValues(Stateless::joined).flatMapValues(Stateless::repeated)
                .selectKey(Stateless::valueOf).to("odd");
        in.foreach(Stateless::nothing);
    }

    public static void namedChain(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in", Consumed.as("read"));
        in.filter(Stateless::isEven, Named.as("even"))
                .map(Stateless::swapped, Named.as("swap"))
                .peek(Stateless::nothing, Named.as("look"))
                .flatMap(Stateless::bothWays, Named.as("both"))
                .to("even", Produced.as("w"));
        in.filterNot(Stateless::isEven, Named.as("odd"))
                .mapValues(Stateless::joined, Named.as("join"))
                .flatMapValues(Stateless::repeated, Named.as("repeat"))
                .selectKey(Stateless::valueOf, Named.as("rekey"))
                .to("odd");
        in.foreach(Stateless::nothing, Named.as("end"));
        in.to("copy");
    }

    public static void branches(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in");
        var streams = in.split()
                .branch(Stateless::isEven, Branched.withConsumer(even -> even.to("even")))
                .branch(Stateless::isThird, Branched.as("thirds"))
                .defaultBranch();
        streams.get("KSTREAM-BRANCH-0000000001thirds").merge(streams.get("KSTREAM-BRANCH-00000000010")).to("rest");
        BranchedKStream<String, String> named = in.selectKey(Stateless::valueOf).split(Named.as("by-"));
        named.branch(Stateless::isThird,
                Branched.withConsumer(thirds -> thirds.groupByKey().count().toStream().to("counts"), "third"));
        named.branch((key, value) -> key != null, Branched.withConsumer(keyed -> keyed.to("keyed")));
    }

    public static void wideFan(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in");
        KStream<String, String> all = in;
        for (int i = 0; i < 14; i++) {
            KStream<String, String> branch = in.filter(Stateless::isEven);
            for (int depth = 0; depth < i * 7 % 5; depth++) branch = branch.peek(Stateless::nothing);
            if (i % 3 == 0) all = all.merge(branch);
            if (i % 4 == 0) branch.to("out-" + i);
        }
        all.to("all");
    }

    public static void merges(StreamsBuilder builder) {
        KStream<String, String> left = builder.stream(List.of("in", "more", "a-third"));
        KStream<String, String> right = builder.stream("right");
        left.merge(right.selectKey(Stateless::valueOf), Named.as("both")).groupByKey().count().toStream().to("counts");
        left.merge(left).to("once");
        left.merge(left.peek(Stateless::nothing)).to("twice");
    }

    public static void topicReadTwice(StreamsBuilder builder) {
        KStream<String, String> first = builder.stream("in");
        builder.stream("right").to("between");
        KStream<String, String> second = builder.stream("in", Consumed.as("gone"));
        second.map(Stateless::swapped).to("second");
        first.to("first");
        first.merge(second).to("merged");
    }

    public static void repartitions(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in");
        in.repartition().to("plain");
        KStream<String, String> named = in.selectKey(Stateless::valueOf).repartition(Repartitioned.as("by-value"));
        named.groupByKey().count().toStream().to("counts");
        named.repartition(Repartitioned.<String, String>as("own-repartition").withNumberOfPartitions(1)).to("again");
    }

    private static RecordHeaders tagOf(String value) {
        RecordHeaders headers = new RecordHeaders();
        headers.add("tag", Texts.show(value).getBytes(StandardCharsets.UTF_8));
        return headers;
    }

    private static final class Tag extends ContextualProcessor<String, String, String, String> {
        @Override
        public void process(Record<String, String> record) {
            context().forward(record.withValue(joined(record.key(), record.value())).withHeaders(tagOf(record.value())));
        }
    }

    private static final class TagValues extends ContextualFixedKeyProcessor<String, String, String> {
        @Override
        public void process(FixedKeyRecord<String, String> record) {
            context().forward(record.withValue(joined(record.key(), record.value())).withHeaders(tagOf(record.value())));
        }
    }

    public static void processors(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in");
        in.process(Tag::new).groupByKey().count().toStream().to("rekeyed");
        in.processValues(TagValues::new).groupByKey().count().toStream().to("in-place");
        in.processValues(TagValues::new, Named.as("values")).process(Tag::new, Named.as("all")).toTable().toStream()
                .to("table");
    }

    /** The description prints an extractor, and a lambda would print its address. */
    private record Route(BiFunction<String, RecordContext, String> topic) implements TopicNameExtractor<String, String> {
        @Override
        public String extract(String key, String value, RecordContext context) {
            return topic.apply(key, context);
        }

        @Override
        public String toString() {
            return "function";
        }
    }

    public static void routes(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in");
        in.to(new Route((key, context) -> "key-" + Texts.initial(key)));
        in.to(new Route((key, context) -> context.timestamp() % 2 == 0 ? "even-time" : "odd-time"),
                Produced.as("by-time"));
    }

    public static void partitioners(StreamsBuilder builder) {
        StreamPartitioner<String, String> choose = (topic, key, value, count) -> {
            long sum = Texts.number(value) + Texts.show(key).length() + topic.length();
            if (sum % 3 == 0) return Optional.of(Set.of());
            return isEven(key, value) ? Optional.of(Set.of(count - 1)) : Optional.empty();
        };
        KStream<String, String> in = builder.stream("in");
        in.to("chosen", Produced.streamPartitioner(choose));
        in.repartition(Repartitioned.streamPartitioner(choose).withName("through")).to("out");
    }

    public static void extractedTimes(StreamsBuilder builder) {
        TimestampExtractor time = (raw, partitionTime) -> {
            if (raw.value() == null) return partitionTime;
            long number = Texts.number((String) raw.value());
            return number % 7 == 0 ? -1 : raw.timestamp() + number % 5;
        };
        KStream<String, String> in = builder.stream("in", Consumed.with(time));
        in.to("out");
        in.groupBy(Stateless::valueOf).count().toStream().to("counts");
    }

    public static void pattern(StreamsBuilder builder) {
        builder.stream(Pattern.compile("in-.*")).to("first");
        builder.<String, String>stream(Pattern.compile("in-.*")).map(Stateless::swapped).to("second");
    }

    private static final class Idle extends ContextualProcessor<String, String, Void, Void> {
        @Override
        public void process(Record<String, String> record) {}
    }

    public static void amongGlobals(StreamsBuilder builder) {
        builder.globalTable("g1");
        KStream<String, String> in = builder.stream("in");
        builder.globalTable("g2", Consumed.as("named"), Materialized.as("second"));
        in.repartition().to("out");
        builder.<String, String>addGlobalStore(
                Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("third"), Serdes.String(), Serdes.String()),
                "g3", Consumed.with(null, null), Idle::new);
    }

    private static Serde<String> marked(String mark) {
        Serializer<String> write =
                (topic, text) -> text == null ? null : (mark + text).getBytes(StandardCharsets.UTF_8);
        Deserializer<String> read = (topic, bytes) -> {
            if (bytes == null) return null;
            String text = new String(bytes, StandardCharsets.UTF_8);
            return text.startsWith(mark) ? text.substring(1) : text;
        };
        return Serdes.serdeFrom(write, read);
    }

    public static void chosenSerdes(StreamsBuilder builder) {
        KStream<String, String> in = builder.stream("in", Consumed.with(marked("<"), marked(">")));
        in.filter(Stateless::isEven).to("both");
        in.mapValues(Stateless::joined).to("keys");
        in.selectKey(Stateless::valueOf).to("values");
        in.map(Stateless::swapped).to("neither");
        in.merge(in.peek(Stateless::nothing)).to("merged");
        in.toTable().toStream().to("table");
        in.groupByKey().reduce((earlier, value) -> value).toStream().to("latest");
        in.groupBy(Stateless::valueOf).count().toStream().to("counts");
        in.groupByKey().windowedBy(TimeWindows.ofSizeWithNoGrace(Duration.ofMillis(10))).count().toStream().to("timed");

        in.repartition().to("through");
        in.groupBy(Stateless::valueOf, Grouped.<String, String>as("named"))
                .reduce((earlier, value) -> value)
                .toStream()
                .to("regrouped");
    }
}
