import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

final class Basics implements Family {
    public static void wordCount(StreamsBuilder builder) {
        builder.<String, String>stream("in")
                .flatMapValues(value -> List.of(Texts.initial(value), Texts.show(value)))
                .groupBy((key, word) -> word)
                .count()
                .toStream()
                .to("out");
    }

    public static void competingRepartitions(StreamsBuilder builder) {
        KStream<String, String> words = builder.<String, String>stream(List.of("in", "more"))
                .flatMapValues(value -> List.of(Texts.initial(value), Texts.show(value), "all"));
        words.groupBy((key, word) -> key).count().toStream().to("by-key");
        KStream<String, Long> byWord = words.groupBy((key, word) -> word).count().toStream();
        byWord.to("by-word");
        words.groupBy((key, word) -> Texts.initial(word)).count().toStream().to("by-initial");
        byWord.groupBy((word, count) -> count % 3, Grouped.with(Serdes.Long(), Serdes.Long()))
                .count()
                .toStream()
                .to("by-count");
    }

    private static final class Sums extends ContextualProcessor<String, String, String, String> {
        private KeyValueStore<String, Long> sums;

        @Override
        public void init(ProcessorContext<String, String> context) {
            super.init(context);
            sums = context.getStateStore("sums");
            context.schedule(Duration.ofMillis(20), PunctuationType.STREAM_TIME, time -> report("stream", time));
            context.schedule(Duration.ofMillis(25), PunctuationType.WALL_CLOCK_TIME,
                    time -> report("wall", time).forEach(sums::delete));
        }

        @Override
        public void process(Record<String, String> record) {
            if (record.key() != null) {
                Long sum = sums.get(record.key());
                sums.put(record.key(), (sum == null ? 0 : sum) + Texts.number(record.value()));
            }
            long offset = context().recordMetadata().orElseThrow().offset();
            context().forward(record.withValue(offset + "@" + context().currentStreamTimeMs()));
        }

        private List<String> report(String cause, long time) {
            long stamp = Math.max(0, context().currentStreamTimeMs());
            List<String> keys = new ArrayList<>();
            try (var entries = sums.all()) {
                entries.forEachRemaining(entry -> {
                    context().forward(new Record<>(entry.key, cause + time + "=" + entry.value, stamp));
                    keys.add(entry.key);
                });
            }
            return keys;
        }
    }

    public static void punctuators(StreamsBuilder builder) {
        builder.addStateStore(
                Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore("sums"), Serdes.String(), Serdes.Long()));
        KStream<String, String> reports = builder.<String, String>stream("in").process(Sums::new, "sums");
        reports.to("reports");
        reports.groupByKey().count().toStream().to("counts");
    }

    private static final class Halve extends ContextualProcessor<String, String, String, String> {
        @Override
        public void process(Record<String, String> record) {
            long half = Texts.number(record.value()) / 2;
            context().forward(record, "out");
            if (half == 0) return;
            Record<String, String> next = record.withValue(Texts.initial(record.value()) + half);
            context().forward(next.withTimestamp(Math.max(0, record.timestamp() - half % 3)), "left");
            if (half % 2 == 0) context().forward(next, "right");
        }
    }

    public static Topology feedback() {
        Topology topology = new Topology().addSource("source", "in", "left", "right");
        topology.addProcessor("halve", Halve::new, "source");
        for (String name : List.of("out", "left", "right")) topology.addSink(name, name, "halve");
        return topology;
    }
}
