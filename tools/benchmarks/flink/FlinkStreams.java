import bench.Order;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.connector.base.source.hybrid.HybridSource;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.Serde;

/**
 * What Topologies.java computes, as Flink does it best: only what an operator needs passes between tasks, and a window
 * is written once.
 */
final class FlinkStreams {
    private static final TumblingEventTimeWindows TUMBLING = TumblingEventTimeWindows.of(Duration.ofSeconds(10));
    private static final int KEPT_BYTES = 50;
    private static final Serde<JsonPeer.Purchase> PURCHASES = JsonPeer.serde(JsonPeer.Purchase.class);
    private static final Serde<JsonPeer.Totals> TOTALS = JsonPeer.serde(JsonPeer.Totals.class);
    /** A record's key and value, and whether it is a row of the state rather than input. */
    private static final TypeInformation<Tuple3<byte[], byte[], Boolean>> READ =
        Types.TUPLE(FlinkCluster.BYTES, FlinkCluster.BYTES, Types.BOOLEAN);

    private record Records(boolean areRows, boolean areParsed)
            implements KafkaRecordDeserializationSchema<Tuple3<byte[], byte[], Boolean>> {
        @Override
        public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Tuple3<byte[], byte[], Boolean>> out) {
            if (!areRows) FlinkPeer.input().add(record.key(), areParsed ? record.key() : record.value());
            out.collect(Tuple3.of(record.key(), record.value(), areRows));
        }

        @Override
        public TypeInformation<Tuple3<byte[], byte[], Boolean>> getProducedType() {
            return READ;
        }
    }

    static DataStream<Tuple2<byte[], byte[]>> results(StreamExecutionEnvironment environment, Peer.Job job) {
        String topology = job.text("topology");
        boolean coalesces = topology.equals("count") && job.is("zipf");
        WatermarkStrategy<Tuple3<byte[], byte[], Boolean>> watermarks = coalesces || topology.endsWith("window")
            ? WatermarkStrategy.forMonotonousTimestamps() : WatermarkStrategy.noWatermarks();
        DataStream<Tuple3<byte[], byte[], Boolean>> input =
            environment.fromSource(source(job), watermarks, "input", READ);
        return switch (topology) {
            case "filter-map" -> input.filter(record -> record.f0[record.f0.length - 1] % 2 == 0)
                .map(record -> Tuple2.of(record.f0, Arrays.copyOf(record.f1, KEPT_BYTES)), FlinkCluster.RECORD);
            case "count" -> input
                .map(record -> Tuple2.of(text(record.f0),
                    record.f2 ? ByteBuffer.wrap(record.f1).getLong() : Count.INPUT),
                    Types.<Tuple2<String, Long>>TUPLE(Types.STRING, Types.LONG))
                .keyBy(record -> record.f0, Types.STRING)
                .process(new Count(coalesces), FlinkCluster.RECORD);
            case "window" -> windowedCounts(input);
            case "join" -> input
                .map(record -> Tuple3.of(text(record.f0), record.f2 ? record.f1 : Arrays.copyOf(record.f1, KEPT_BYTES),
                    record.f2),
                        Types.<Tuple3<String, byte[], Boolean>>TUPLE(Types.STRING, FlinkCluster.BYTES, Types.BOOLEAN))
                .keyBy(record -> record.f0, Types.STRING)
                .process(new Join(), FlinkCluster.RECORD);
            case "json-map" -> input.map(record -> Tuple2.of(record.f0,
                PURCHASES.serializer().serialize("", JsonPeer.discounted(purchase(record.f1)))), FlinkCluster.RECORD);
            case "avro-map" -> input.map(new DiscountOrder(), FlinkCluster.RECORD);
            case "json-window" -> windowedTotals(input);
            default -> throw new IllegalArgumentException("there is no topology " + topology);
        };
    }

    /** A table, or the rows that the others restore, are read to their end before the input. */
    private static Source<Tuple3<byte[], byte[], Boolean>, ?, ?> source(Peer.Job job) {
        var input = FlinkCluster.source(job, job.text("topic"),
            new Records(false, Set.of("purchases", "orders").contains(job.text("input"))));
        if (!job.is("history") && !job.text("input").equals("table")) return input;
        String rows = job.is("history") ? job.text("run") + "-store-changelog" : job.text("topic") + "-other";
        return HybridSource.builder(FlinkCluster.source(job, rows, new Records(true, false))).addSource(input).build();
    }

    /** Flink takes no array as a key. */
    private static String text(byte[] key) {
        return new String(key, StandardCharsets.ISO_8859_1);
    }

    private static byte[] bytes(String key) {
        return key.getBytes(StandardCharsets.ISO_8859_1);
    }

    private static byte[] bytes(String key, TimeWindow window) {
        return ByteBuffer.allocate(key.length() + Long.BYTES).put(bytes(key)).putLong(window.getStart()).array();
    }

    private static JsonPeer.Purchase purchase(byte[] json) {
        return PURCHASES.deserializer().deserialize("", json);
    }

    private static final class DiscountOrder
            extends RichMapFunction<Tuple3<byte[], byte[], Boolean>, Tuple2<byte[], byte[]>> {
        private transient AvroPeer avro;
        private transient Order order;

        @Override
        public void open(OpenContext context) {
            avro = new AvroPeer();
        }

        @Override
        public Tuple2<byte[], byte[]> map(Tuple3<byte[], byte[], Boolean> record) throws IOException {
            order = avro.decode(record.f1, order);
            return Tuple2.of(record.f0, avro.encode(AvroPeer.discounted(order)));
        }
    }

    /** If it coalesces, it writes a key once for each watermark, which saves what the others' caches save. */
    private static final class Count
            extends KeyedProcessFunction<String, Tuple2<String, Long>, Tuple2<byte[], byte[]>> {
        /** In place of the count that a row starts with. */
        static final long INPUT = -1;

        private final boolean coalesces;
        private transient ValueState<Long> count;

        Count(boolean coalesces) {
            this.coalesces = coalesces;
        }

        @Override
        public void open(OpenContext context) {
            count = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.LONG));
        }

        @Override
        public void processElement(Tuple2<String, Long> record, Context context, Collector<Tuple2<byte[], byte[]>> out)
                throws Exception {
            if (record.f1 != INPUT) {
                count.update(record.f1);
                return;
            }
            Long before = count.value();
            long after = before == null ? 1 : before + 1;
            count.update(after);
            if (coalesces) {
                context.timerService().registerEventTimeTimer(context.timerService().currentWatermark() + 1);
            } else {
                out.collect(Tuple2.of(bytes(record.f0), FlinkCluster.bytes(after)));
            }
        }

        @Override
        public void onTimer(long time, OnTimerContext context, Collector<Tuple2<byte[], byte[]>> out) throws Exception {
            out.collect(Tuple2.of(bytes(context.getCurrentKey()), FlinkCluster.bytes(count.value())));
        }
    }

    private static final class Join
            extends KeyedProcessFunction<String, Tuple3<String, byte[], Boolean>, Tuple2<byte[], byte[]>> {
        private transient ValueState<byte[]> row;

        @Override
        public void open(OpenContext context) {
            row = getRuntimeContext().getState(new ValueStateDescriptor<>("row", FlinkCluster.BYTES));
        }

        @Override
        public void processElement(Tuple3<String, byte[], Boolean> record, Context context,
                                   Collector<Tuple2<byte[], byte[]>> out) throws Exception {
            if (record.f2) {
                row.update(record.f1);
                return;
            }
            byte[] right = row.value();
            if (right == null) return;
            byte[] both = Arrays.copyOf(record.f1, 2 * KEPT_BYTES);
            System.arraycopy(right, 0, both, KEPT_BYTES, KEPT_BYTES);
            out.collect(Tuple2.of(bytes(record.f0), both));
        }
    }

    private static DataStream<Tuple2<byte[], byte[]>> windowedCounts(
        DataStream<Tuple3<byte[], byte[], Boolean>> input) {
        WindowFunction<Tuple2<String, Long>, Tuple2<byte[], byte[]>, String, TimeWindow> write =
            (key, window, sums, out) ->
            out.collect(Tuple2.of(bytes(key, window), FlinkCluster.bytes(sums.iterator().next().f1)));
        return input
            .map(record -> Tuple2.of(text(record.f0), 1L), Types.<Tuple2<String, Long>>TUPLE(Types.STRING, Types.LONG))
            .keyBy(record -> record.f0, Types.STRING)
            .window(TUMBLING)
            .reduce((sum, next) -> Tuple2.of(sum.f0, sum.f1 + next.f1), write, FlinkCluster.RECORD);
    }

    private static DataStream<Tuple2<byte[], byte[]>> windowedTotals(
        DataStream<Tuple3<byte[], byte[], Boolean>> input) {
        WindowFunction<Tuple4<String, Long, Long, Long>, Tuple2<byte[], byte[]>, String, TimeWindow> write =
            (key, window, sums, out) -> {
                Tuple4<String, Long, Long, Long> sum = sums.iterator().next();
                JsonPeer.Totals totals = new JsonPeer.Totals();
                totals.setPurchases(sum.f1);
                totals.setItems(sum.f2);
                totals.setCents(sum.f3);
                out.collect(Tuple2.of(bytes(key, window), TOTALS.serializer().serialize("", totals)));
            };
        return input
            .map(record -> {
                JsonPeer.Totals one = new JsonPeer.Totals().add(purchase(record.f1));
                return Tuple4.of(text(record.f0), one.getPurchases(), one.getItems(), one.getCents());
            }, Types.<Tuple4<String, Long, Long, Long>>TUPLE(Types.STRING, Types.LONG, Types.LONG, Types.LONG))
            .keyBy(record -> record.f0, Types.STRING)
            .window(TUMBLING)
            .reduce((sum, next) -> Tuple4.of(sum.f0, sum.f1 + next.f1, sum.f2 + next.f2, sum.f3 + next.f3), write,
                FlinkCluster.RECORD);
    }
}
