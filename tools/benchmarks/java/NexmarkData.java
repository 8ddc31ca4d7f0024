import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.module.blackbird.BlackbirdModule;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;

/**
 * The events and results of nexmark/events.hpp and nexmark/queries.cpp, for Kafka Streams and Flink. What is read for
 * most events has setters, because Jackson is fastest with those.
 */
public final class NexmarkData {
    static final Duration LENGTH = Duration.ofSeconds(10);
    static final Duration ADVANCE = Duration.ofSeconds(2);
    static final Duration GRACE = Duration.ofSeconds(4);

    static final JsonMapper MAPPER = JsonMapper.builder().addModule(new BlackbirdModule()).build();

    @JsonPropertyOrder({"id", "name", "email", "card", "city", "state", "time", "extra"})
    public static final class Person {
        long id, time;
        String name, email, card, city, state, extra;

        public long getId() { return id; }
        public void setId(long value) { id = value; }
        public String getName() { return name; }
        public void setName(String value) { name = value; }
        public String getEmail() { return email; }
        public void setEmail(String value) { email = value; }
        public String getCard() { return card; }
        public void setCard(String value) { card = value; }
        public String getCity() { return city; }
        public void setCity(String value) { city = value; }
        public String getState() { return state; }
        public void setState(String value) { state = value; }
        public long getTime() { return time; }
        public void setTime(long value) { time = value; }
        public String getExtra() { return extra; }
        public void setExtra(String value) { extra = value; }
    }

    @JsonPropertyOrder({"id", "item", "description", "initial", "reserve", "time", "expires", "seller",
        "category", "extra"})
    public static final class Auction {
        long id, initial, reserve, time, expires, seller, category;
        String item, description, extra;

        public long getId() { return id; }
        public void setId(long value) { id = value; }
        public String getItem() { return item; }
        public void setItem(String value) { item = value; }
        public String getDescription() { return description; }
        public void setDescription(String value) { description = value; }
        public long getInitial() { return initial; }
        public void setInitial(long value) { initial = value; }
        public long getReserve() { return reserve; }
        public void setReserve(long value) { reserve = value; }
        public long getTime() { return time; }
        public void setTime(long value) { time = value; }
        public long getExpires() { return expires; }
        public void setExpires(long value) { expires = value; }
        public long getSeller() { return seller; }
        public void setSeller(long value) { seller = value; }
        public long getCategory() { return category; }
        public void setCategory(long value) { category = value; }
        public String getExtra() { return extra; }
        public void setExtra(String value) { extra = value; }
    }

    @JsonPropertyOrder({"auction", "bidder", "price", "time", "extra"})
    public static final class Bid {
        long auction, bidder, price, time;
        String extra;

        public long getAuction() { return auction; }
        public void setAuction(long value) { auction = value; }
        public long getBidder() { return bidder; }
        public void setBidder(long value) { bidder = value; }
        public long getPrice() { return price; }
        public void setPrice(long value) { price = value; }
        public long getTime() { return time; }
        public void setTime(long value) { time = value; }
        public String getExtra() { return extra; }
        public void setExtra(String value) { extra = value; }
    }

    /** Has exactly one of the three. */
    @JsonPropertyOrder({"person", "auction", "bid"})
    public static final class Event {
        Person person;
        Auction auction;
        Bid bid;

        public Person getPerson() { return person; }
        public void setPerson(Person value) { person = value; }
        public Auction getAuction() { return auction; }
        public void setAuction(Auction value) { auction = value; }
        public Bid getBid() { return bid; }
        public void setBid(Bid value) { bid = value; }
    }

    @JsonPropertyOrder({"auction", "bidder", "price"})
    public static final class Offer {
        long auction, bidder, price;

        static Offer of(long auction, long bidder, long price) {
            Offer offer = new Offer();
            offer.auction = auction;
            offer.bidder = bidder;
            offer.price = price;
            return offer;
        }

        public long getAuction() { return auction; }
        public void setAuction(long value) { auction = value; }
        public long getBidder() { return bidder; }
        public void setBidder(long value) { bidder = value; }
        public long getPrice() { return price; }
        public void setPrice(long value) { price = value; }
    }

    public record Price(long auction, long price) { }
    public record Seller(String name, String city, String state) { }
    public record SellerOrAuction(Seller seller, long auction) { }
    public record LocalItem(String name, String city, String state, long auction) { }
    public record HotItem(long auction, long bids) { }
    public record Hottest(long bids, long[] auctions) { }
    public record Activity(String name, long auctions) { }
    public record NewUser(long id, String name) { }
    public record Session(long bids, long start, long end) { }

    private static final Comparator<Offer> OFFER_ORDER =
        Comparator.comparingLong(Offer::getAuction).thenComparingLong(Offer::getBidder);

    static Bid inEuros(Bid bid) {
        bid.price = bid.price * 908 / 1000;
        return bid;
    }

    static boolean isWatched(Event event) {
        return event.bid != null && event.bid.auction % 123 == 0;
    }

    static boolean isLocal(Event event) {
        if (event.person == null) return event.auction != null && event.auction.category == 10;
        return event.person.state.equals("OR") || event.person.state.equals("ID") || event.person.state.equals("CA");
    }

    static long[] with(long[] ids, long id) {
        long[] more = Arrays.copyOf(ids, ids.length + 1);
        more[ids.length] = id;
        return more;
    }

    static Hottest keepHottest(Hottest hottest, long auction, long bids) {
        if (bids < hottest.bids) return hottest;
        long[] auctions = bids > hottest.bids ? new long[] {auction} : with(hottest.auctions, auction);
        Arrays.sort(auctions);
        return new Hottest(bids, auctions);
    }

    static Offer[] keepHighest(Offer[] highest, Offer offer) {
        if (highest.length == 0 || offer.price > highest[0].price) return new Offer[] {offer};
        if (offer.price < highest[0].price) return highest;
        Offer[] tied = Arrays.copyOf(highest, highest.length + 1);
        tied[highest.length] = offer;
        Arrays.sort(tied, OFFER_ORDER);
        return tied;
    }
}
