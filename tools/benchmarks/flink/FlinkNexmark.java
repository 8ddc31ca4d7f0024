import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.KeyedCoProcessFunction;
import org.apache.flink.streaming.api.functions.windowing.AllWindowFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The queries of nexmark/queries.cpp. What passes between tasks is a tuple, for which Flink's serializers are best. */
final class FlinkNexmark {
    private static final ObjectReader EVENTS = NexmarkData.MAPPER.readerFor(NexmarkData.Event.class);
    /** An id and a count. */
    private static final TypeInformation<Tuple2<Long, Long>> PAIR = Types.TUPLE(Types.LONG, Types.LONG);
    /** An auction, a bidder and a price. */
    private static final TypeInformation<Tuple3<Long, Long, Long>> OFFER =
        Types.TUPLE(Types.LONG, Types.LONG, Types.LONG);
    /** A name, a city and a state. */
    private static final TypeInformation<Tuple3<String, String, String>> SELLER =
        Types.TUPLE(Types.STRING, Types.STRING, Types.STRING);

    private static final class Events implements KafkaRecordDeserializationSchema<NexmarkData.Event> {
        @Override
        public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<NexmarkData.Event> out)
                throws IOException {
            FlinkPeer.input().records++;
            out.collect(EVENTS.readValue(record.value()));
        }

        @Override
        public TypeInformation<NexmarkData.Event> getProducedType() {
            return Types.POJO(NexmarkData.Event.class);
        }
    }

    static DataStream<Tuple2<byte[], byte[]>> results(StreamExecutionEnvironment environment, Peer.Job job) {
        String query = job.text("topology");
        WatermarkStrategy<NexmarkData.Event> watermarks = query.matches("q[123]")
            ? WatermarkStrategy.noWatermarks() : WatermarkStrategy.forBoundedOutOfOrderness(NexmarkData.GRACE);
        DataStream<NexmarkData.Event> events =
            environment.fromSource(FlinkCluster.source(job, job.text("topic"), new Events()), watermarks, "events");
        return switch (query) {
            case "q1" -> bids(events)
                .map(event -> result(event.bid.auction, NexmarkData.inEuros(event.bid)), FlinkCluster.RECORD);
            case "q2" -> events.filter(NexmarkData::isWatched).map(event ->
                result(event.bid.auction, new NexmarkData.Price(event.bid.auction, event.bid.price)),
                    FlinkCluster.RECORD);
            case "q3" -> localItems(events);
            case "q5" -> hotItems(events);
            case "q7" -> highestBids(events);
            case "q8" -> newUsers(events);
            case "q11" -> sessions(events);
            default -> throw new IllegalArgumentException("there is no query " + query);
        };
    }

    private static DataStream<NexmarkData.Event> bids(DataStream<NexmarkData.Event> events) {
        return events.filter(event -> event.bid != null);
    }

    private static Tuple2<byte[], byte[]> result(long key, Object value) throws IOException {
        return Tuple2.of(FlinkCluster.bytes(key), NexmarkData.MAPPER.writeValueAsBytes(value));
    }

    private static Tuple2<Long, Long> sum(Tuple2<Long, Long> left, Tuple2<Long, Long> right) {
        return Tuple2.of(left.f0, left.f1 + right.f1);
    }

    private static final class JoinSellers extends KeyedCoProcessFunction<Long,
            Tuple2<Long, Tuple3<String, String, String>>, Tuple2<Long, Long>, Tuple2<byte[], byte[]>> {
        private transient ValueState<Tuple3<String, String, String>> seller;
        private transient ListState<Long> waiting;

        @Override
        public void open(OpenContext context) {
            seller = getRuntimeContext().getState(new ValueStateDescriptor<>("seller", SELLER));
            waiting = getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", Types.LONG));
        }

        @Override
        public void processElement1(Tuple2<Long, Tuple3<String, String, String>> person, Context context,
                                    Collector<Tuple2<byte[], byte[]>> out) throws Exception {
            seller.update(person.f1.copy());
            for (long auction : waiting.get()) out.collect(item(person.f1, auction));
            waiting.clear();
        }

        @Override
        public void processElement2(Tuple2<Long, Long> auction, Context context, Collector<Tuple2<byte[], byte[]>> out)
                throws Exception {
            Tuple3<String, String, String> known = seller.value();
            if (known == null) {
                waiting.add(auction.f1);
            } else {
                out.collect(item(known, auction.f1));
            }
        }

        private static Tuple2<byte[], byte[]> item(Tuple3<String, String, String> of, long auction) throws IOException {
            return result(auction, new NexmarkData.LocalItem(of.f0, of.f1, of.f2, auction));
        }
    }

    private static DataStream<Tuple2<byte[], byte[]>> localItems(DataStream<NexmarkData.Event> events) {
        DataStream<NexmarkData.Event> local = events.filter(NexmarkData::isLocal);
        DataStream<Tuple2<Long, Tuple3<String, String, String>>> people = local.filter(event -> event.person != null)
            .map(event -> Tuple2.of(event.person.id,
                Tuple3.of(event.person.name, event.person.city, event.person.state)),
                Types.TUPLE(Types.LONG, SELLER));
        DataStream<Tuple2<Long, Long>> auctions = local.filter(event -> event.auction != null)
            .map(event -> Tuple2.of(event.auction.seller, event.auction.id), PAIR);
        return people.connect(auctions).keyBy(person -> person.f0, auction -> auction.f0, Types.LONG)
            .process(new JoinSellers(), FlinkCluster.RECORD);
    }

    /** Counts each slice of a window once, as Flink's SQL does. */
    private static DataStream<Tuple2<byte[], byte[]>> hotItems(DataStream<NexmarkData.Event> events) {
        AllWindowFunction<Tuple2<Long, Long>, Tuple2<byte[], byte[]>, TimeWindow> pickHottest =
            (window, counts, out) -> {
            NexmarkData.Hottest hottest = new NexmarkData.Hottest(0, new long[0]);
            for (Tuple2<Long, Long> count : counts) hottest = NexmarkData.keepHottest(hottest, count.f0, count.f1);
            long start = window.getEnd() - NexmarkData.LENGTH.toMillis();
            for (long auction : hottest.auctions()) {
                out.collect(result(start, new NexmarkData.HotItem(auction, hottest.bids())));
            }
        };
        return bids(events).map(event -> Tuple2.of(event.bid.auction, 1L), PAIR)
            .keyBy(bid -> bid.f0, Types.LONG)
            .window(TumblingEventTimeWindows.of(NexmarkData.ADVANCE))
            .reduce(FlinkNexmark::sum)
            .keyBy(slice -> slice.f0, Types.LONG)
            .window(SlidingEventTimeWindows.of(NexmarkData.LENGTH, NexmarkData.ADVANCE))
            .reduce(FlinkNexmark::sum)
            .windowAll(TumblingEventTimeWindows.of(NexmarkData.ADVANCE))
            .apply(pickHottest, FlinkCluster.RECORD);
    }

    private static final class Highest
            implements AggregateFunction<Tuple3<Long, Long, Long>, NexmarkData.Offer[], NexmarkData.Offer[]> {
        @Override
        public NexmarkData.Offer[] createAccumulator() {
            return new NexmarkData.Offer[0];
        }

        @Override
        public NexmarkData.Offer[] add(Tuple3<Long, Long, Long> offer, NexmarkData.Offer[] highest) {
            return NexmarkData.keepHighest(highest, NexmarkData.Offer.of(offer.f0, offer.f1, offer.f2));
        }

        @Override
        public NexmarkData.Offer[] getResult(NexmarkData.Offer[] highest) {
            return highest;
        }

        @Override
        public NexmarkData.Offer[] merge(NexmarkData.Offer[] left, NexmarkData.Offer[] right) {
            for (NexmarkData.Offer offer : right) left = NexmarkData.keepHighest(left, offer);
            return left;
        }
    }

    private static DataStream<Tuple2<byte[], byte[]>> highestBids(DataStream<NexmarkData.Event> events) {
        TypeInformation<NexmarkData.Offer[]> offers = Types.OBJECT_ARRAY(Types.POJO(NexmarkData.Offer.class));
        WindowFunction<NexmarkData.Offer[], Tuple3<Long, Long, Long>, Long, TimeWindow> passOn =
            (auction, window, highest, out) -> {
                for (NexmarkData.Offer offer : highest.iterator().next()) {
                    out.collect(Tuple3.of(offer.auction, offer.bidder, offer.price));
                }
            };
        AllWindowFunction<NexmarkData.Offer[], Tuple2<byte[], byte[]>, TimeWindow> write = (window, highest, out) -> {
            for (NexmarkData.Offer offer : highest.iterator().next()) out.collect(result(window.getStart(), offer));
        };
        return bids(events).map(event -> Tuple3.of(event.bid.auction, event.bid.bidder, event.bid.price), OFFER)
            .keyBy(offer -> offer.f0, Types.LONG)
            .window(TumblingEventTimeWindows.of(NexmarkData.LENGTH))
            .aggregate(new Highest(), passOn, offers, OFFER)
            .windowAll(TumblingEventTimeWindows.of(NexmarkData.LENGTH))
            .aggregate(new Highest(), write, offers, FlinkCluster.RECORD);
    }

    private static DataStream<Tuple2<byte[], byte[]>> newUsers(DataStream<NexmarkData.Event> events) {
        TypeInformation<Tuple3<Long, String, Long>> activity = Types.TUPLE(Types.LONG, Types.STRING, Types.LONG);
        WindowFunction<Tuple3<Long, String, Long>, Tuple2<byte[], byte[]>, Long, TimeWindow> write =
            (id, window, sums, out) -> {
                Tuple3<Long, String, Long> sum = sums.iterator().next();
                if (sum.f1 == null || sum.f2 == 0) return;
                out.collect(result(window.getStart(), new NexmarkData.NewUser(id, sum.f1)));
            };
        return events.filter(event -> event.bid == null)
            .map(event -> event.person == null ? Tuple3.of(event.auction.seller, (String) null, 1L)
                : Tuple3.of(event.person.id, event.person.name, 0L), activity)
            .keyBy(next -> next.f0, Types.LONG)
            .window(TumblingEventTimeWindows.of(NexmarkData.LENGTH))
            .reduce((sum, next) -> Tuple3.of(sum.f0, next.f1 == null ? sum.f1 : next.f1, sum.f2 + next.f2), write,
                FlinkCluster.RECORD);
    }

    private static DataStream<Tuple2<byte[], byte[]>> sessions(DataStream<NexmarkData.Event> events) {
        Duration gap = NexmarkData.LENGTH;
        WindowFunction<Tuple2<Long, Long>, Tuple2<byte[], byte[]>, Long, TimeWindow> write =
            (bidder, window, counts, out) -> out.collect(result(bidder,
                new NexmarkData.Session(counts.iterator().next().f1, window.getStart(),
                    window.getEnd() - gap.toMillis())));
        return bids(events).map(event -> Tuple2.of(event.bid.bidder, 1L), PAIR)
            .keyBy(bid -> bid.f0, Types.LONG)
            .window(EventTimeSessionWindows.withGap(gap))
            .reduce(FlinkNexmark::sum, write, FlinkCluster.RECORD);
    }
}
