import java.time.Duration;
import java.util.Arrays;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.WindowStore;

/** The topologies of nexmark/queries.cpp. Its stores are in memory, except for sessions. */
final class NexmarkQueries {
    /** With the least that the windows allow, a store in memory drops a window just before its final result is due. */
    private static final Duration RETENTION = Duration.ofSeconds(40);
    private static final TimeWindows TUMBLING = TimeWindows.ofSizeAndGrace(NexmarkData.LENGTH, NexmarkData.GRACE);

    private final StreamsBuilder builder;
    private final KStream<byte[], NexmarkData.Event> events;
    private final String output;
    private final Runnable onResult;

    NexmarkQueries(StreamsBuilder builder, Peer.Job job, Runnable onEvent, Runnable onResult) {
        this.builder = builder;
        this.events = builder
            .stream(job.text("topic"), Consumed.with(Serdes.ByteArray(), JsonPeer.serde(NexmarkData.Event.class)))
            .peek((key, event) -> onEvent.run());
        this.output = job.output();
        this.onResult = onResult;
    }

    void add(String query) {
        switch (query) {
            case "q1" -> write(NexmarkData.Bid.class,
                bids().map((key, event) -> KeyValue.pair(event.bid.auction, NexmarkData.inEuros(event.bid))));
            case "q2" -> write(NexmarkData.Price.class, events.filter((key, event) -> NexmarkData.isWatched(event))
                .map((key, event) ->
                    KeyValue.pair(event.bid.auction, new NexmarkData.Price(event.bid.auction, event.bid.price))));
            case "q3" -> write(NexmarkData.LocalItem.class, localItems());
            case "q5" -> write(NexmarkData.HotItem.class, hotItems());
            case "q7" -> write(NexmarkData.Offer.class, highestBids());
            case "q8" -> write(NexmarkData.NewUser.class, newUsers());
            case "q11" -> write(NexmarkData.Session.class, sessions());
            default -> throw new IllegalArgumentException("there is no query " + query);
        }
    }

    private static <V> Materialized<Long, V, WindowStore<Bytes, byte[]>> store(String name, Duration size,
                                                                              Serde<V> serde) {
        return Materialized.<Long, V>as(Stores.inMemoryWindowStore(name, RETENTION, size, false))
            .withKeySerde(Serdes.Long()).withValueSerde(serde);
    }

    private <V> void write(Class<V> type, KStream<Long, V> results) {
        results.peek((key, value) -> onResult.run()).to(output, Produced.with(Serdes.Long(), JsonPeer.serde(type)));
    }

    private KStream<byte[], NexmarkData.Event> bids() {
        return events.filter((key, event) -> event.bid != null);
    }

    private static final class JoinSellers
            extends ContextualProcessor<Long, NexmarkData.SellerOrAuction, Long, NexmarkData.LocalItem> {
        private KeyValueStore<Long, NexmarkData.Seller> sellers;
        private KeyValueStore<Long, long[]> waiting;

        @Override
        public void init(ProcessorContext<Long, NexmarkData.LocalItem> context) {
            super.init(context);
            sellers = context.getStateStore("sellers");
            waiting = context.getStateStore("waiting");
        }

        @Override
        public void process(Record<Long, NexmarkData.SellerOrAuction> record) {
            NexmarkData.Seller joined = record.value().seller();
            if (joined != null) {
                sellers.put(record.key(), joined);
                long[] auctions = waiting.get(record.key());
                if (auctions == null) return;
                for (long auction : auctions) suggest(joined, auction, record.timestamp());
                waiting.put(record.key(), null);
                return;
            }
            NexmarkData.Seller known = sellers.get(record.key());
            if (known != null) {
                suggest(known, record.value().auction(), record.timestamp());
            } else {
                long[] auctions = waiting.get(record.key());
                waiting.put(record.key(), NexmarkData.with(auctions == null ? new long[0] : auctions,
                    record.value().auction()));
            }
        }

        private void suggest(NexmarkData.Seller seller, long auction, long time) {
            context().forward(new Record<>(auction,
                new NexmarkData.LocalItem(seller.name(), seller.city(), seller.state(), auction), time));
        }
    }

    private KStream<Long, NexmarkData.LocalItem> localItems() {
        builder.addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("sellers"), Serdes.Long(),
            JsonPeer.serde(NexmarkData.Seller.class)));
        builder.addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("waiting"), Serdes.Long(),
            JsonPeer.serde(long[].class)));
        return events.filter((key, event) -> NexmarkData.isLocal(event))
            .map((key, event) -> event.person == null
                ? KeyValue.pair(event.auction.seller, new NexmarkData.SellerOrAuction(null, event.auction.id))
                : KeyValue.pair(event.person.id, new NexmarkData.SellerOrAuction(
                    new NexmarkData.Seller(event.person.name, event.person.city, event.person.state), 0)))
            .repartition(Repartitioned.with(Serdes.Long(), JsonPeer.serde(NexmarkData.SellerOrAuction.class)))
            .process(JoinSellers::new, "sellers", "waiting");
    }

    private static final class KeyByWindow
            extends ContextualProcessor<Windowed<Long>, Long, Long, NexmarkData.HotItem> {
        @Override
        public void process(Record<Windowed<Long>, Long> record) {
            context().forward(new Record<>(record.key().window().start(),
                new NexmarkData.HotItem(record.key().key(), record.value()), record.key().window().end() - 1));
        }
    }

    private KStream<Long, NexmarkData.HotItem> hotItems() {
        return bids().map((key, event) -> KeyValue.pair(event.bid.auction, true))
            .groupByKey(Grouped.with(Serdes.Long(), Serdes.Boolean()))
            .windowedBy(TUMBLING.advanceBy(NexmarkData.ADVANCE))
            .emitStrategy(EmitStrategy.onWindowClose())
            .count(store("by-auction", NexmarkData.LENGTH, Serdes.Long()))
            .toStream()
            .process(KeyByWindow::new)
            .groupByKey(Grouped.with(Serdes.Long(), JsonPeer.serde(NexmarkData.HotItem.class)))
            .windowedBy(TimeWindows.ofSizeWithNoGrace(NexmarkData.ADVANCE))
            .emitStrategy(EmitStrategy.onWindowClose())
            .aggregate(() -> new NexmarkData.Hottest(0, new long[0]),
                (start, item, hottest) -> NexmarkData.keepHottest(hottest, item.auction(), item.bids()),
                store("by-window", NexmarkData.ADVANCE, JsonPeer.serde(NexmarkData.Hottest.class)))
            .toStream()
            .flatMap((key, hottest) -> Arrays.stream(hottest.auctions())
                .mapToObj(auction -> KeyValue.pair(key.key(), new NexmarkData.HotItem(auction, hottest.bids())))
                .toList());
    }

    private static KStream<Long, NexmarkData.Offer> highestByWindow(KStream<Long, NexmarkData.Offer> offers,
                                                                    TimeWindows windows, String name) {
        return offers.groupByKey(Grouped.with(Serdes.Long(), JsonPeer.serde(NexmarkData.Offer.class)))
            .windowedBy(windows)
            .emitStrategy(EmitStrategy.onWindowClose())
            .aggregate(() -> new NexmarkData.Offer[0], (key, offer, highest) -> NexmarkData.keepHighest(highest, offer),
                store(name, NexmarkData.LENGTH, JsonPeer.serde(NexmarkData.Offer[].class)))
            .toStream()
            .flatMap((key, highest) ->
                Arrays.stream(highest).map(offer -> KeyValue.pair(key.window().start(), offer)).toList());
    }

    private KStream<Long, NexmarkData.Offer> highestBids() {
        KStream<Long, NexmarkData.Offer> all = bids().map((key, event) ->
            KeyValue.pair(event.bid.auction,
                NexmarkData.Offer.of(event.bid.auction, event.bid.bidder, event.bid.price)));
        return highestByWindow(highestByWindow(all, TUMBLING, "by-auction"),
            TimeWindows.ofSizeWithNoGrace(NexmarkData.LENGTH), "by-window");
    }

    private KStream<Long, NexmarkData.NewUser> newUsers() {
        return events.filter((key, event) -> event.bid == null)
            .map((key, event) -> event.person == null
                ? KeyValue.pair(event.auction.seller, new NexmarkData.Activity(null, 1))
                : KeyValue.pair(event.person.id, new NexmarkData.Activity(event.person.name, 0)))
            .groupByKey(Grouped.with(Serdes.Long(), JsonPeer.serde(NexmarkData.Activity.class)))
            .windowedBy(TUMBLING)
            .emitStrategy(EmitStrategy.onWindowClose())
            .aggregate(() -> new NexmarkData.Activity(null, 0),
                (id, next, sum) -> new NexmarkData.Activity(next.name() == null ? sum.name() : next.name(),
                    sum.auctions() + next.auctions()),
                store("by-person", NexmarkData.LENGTH, JsonPeer.serde(NexmarkData.Activity.class)))
            .toStream()
            .filter((key, sum) -> sum.name() != null && sum.auctions() > 0)
            .map((key, sum) -> KeyValue.pair(key.window().start(), new NexmarkData.NewUser(key.key(), sum.name())));
    }

    /** A session store in memory searches the sessions of all keys, and final results would bypass the cache. */
    private KStream<Long, NexmarkData.Session> sessions() {
        return bids().map((key, event) -> KeyValue.pair(event.bid.bidder, true))
            .groupByKey(Grouped.with(Serdes.Long(), Serdes.Boolean()))
            .windowedBy(SessionWindows.ofInactivityGapAndGrace(NexmarkData.LENGTH, NexmarkData.GRACE))
            .count(Materialized.as("by-bidder"))
            .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
            .toStream()
            .map((key, bids) ->
                KeyValue.pair(key.key(), new NexmarkData.Session(bids, key.window().start(), key.window().end())));
    }
}
