import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.module.blackbird.BlackbirdModule;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** Jackson as a Kafka serde calls it, tuned for speed. It does the work of weir_serdes.cpp. */
public final class JsonPeer {
    /** It has accessors, because Blackbird speeds up only those. */
    @JsonPropertyOrder({"id", "time", "customer", "product", "country", "quantity", "price", "discount", "gift", "note"})
    public static final class Purchase {
        private String id, product, country, note;
        private long time, customer;
        private int quantity;
        private double price, discount;
        private boolean gift;

        public String getId() { return id; }
        public void setId(String value) { id = value; }
        public long getTime() { return time; }
        public void setTime(long value) { time = value; }
        public long getCustomer() { return customer; }
        public void setCustomer(long value) { customer = value; }
        public String getProduct() { return product; }
        public void setProduct(String value) { product = value; }
        public String getCountry() { return country; }
        public void setCountry(String value) { country = value; }
        public int getQuantity() { return quantity; }
        public void setQuantity(int value) { quantity = value; }
        public double getPrice() { return price; }
        public void setPrice(double value) { price = value; }
        public double getDiscount() { return discount; }
        public void setDiscount(double value) { discount = value; }
        public boolean getGift() { return gift; }
        public void setGift(boolean value) { gift = value; }
        public String getNote() { return note; }
        public void setNote(String value) { note = value; }
    }

    @JsonPropertyOrder({"purchases", "items", "cents"})
    public static final class Totals {
        private long purchases, items, cents;

        public long getPurchases() { return purchases; }
        public void setPurchases(long value) { purchases = value; }
        public long getItems() { return items; }
        public void setItems(long value) { items = value; }
        public long getCents() { return cents; }
        public void setCents(long value) { cents = value; }

        Totals add(Purchase purchase) {
            purchases++;
            items += purchase.quantity;
            cents += purchase.quantity * Math.round(purchase.price * 100);
            return this;
        }
    }

    private static final JsonMapper MAPPER = JsonMapper.builder()
        .addModule(new BlackbirdModule())
        .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
        .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
        .build();
    private static final ObjectReader READER = MAPPER.readerFor(Purchase.class);
    private static final ObjectWriter WRITER = MAPPER.writerFor(Purchase.class);

    /** In place, as nothing else has the object. */
    static Purchase discounted(Purchase purchase) {
        purchase.price = Math.round(purchase.price * (1 - purchase.discount) * 100) / 100.0;
        purchase.discount = 0;
        return purchase;
    }

    static <T> Serde<T> serde(Class<T> type) {
        ObjectReader reader = MAPPER.readerFor(type);
        ObjectWriter writer = MAPPER.writerFor(type);
        return Serdes.serdeFrom(
            (topic, value) -> {
                try {
                    return value == null ? null : writer.writeValueAsBytes(value);
                } catch (IOException failure) {
                    throw new UncheckedIOException(failure);
                }
            },
            (topic, bytes) -> {
                try {
                    return bytes == null ? null : reader.<T>readValue(bytes);
                } catch (IOException failure) {
                    throw new UncheckedIOException(failure);
                }
            });
    }

    private static long ofText(String text) {
        return text.length() + text.charAt(text.length() - 1);
    }

    static String read(Peer.Job job) throws IOException {
        byte[][] texts = job.documents();
        Peer.Tally tally = new Peer.Tally();
        Peer.Stopwatch stopwatch = new Peer.Stopwatch();
        for (int next = 0, wanted = job.number("records"); tally.records < wanted; tally.records++) {
            Purchase purchase = READER.readValue(texts[next]);
            tally.checksum += ofText(purchase.id) + ofText(purchase.product) + ofText(purchase.country)
                + ofText(purchase.note) + (purchase.gift ? 1 : 0) + purchase.time + purchase.customer + purchase.quantity
                + Double.doubleToRawLongBits(purchase.price) + Double.doubleToRawLongBits(purchase.discount);
            next = next + 1 == texts.length ? 0 : next + 1;
        }
        return stopwatch.stop().result(tally);
    }

    static String write(Peer.Job job) throws IOException {
        byte[][] texts = job.documents();
        Purchase[] purchases = new Purchase[texts.length];
        for (int i = 0; i < texts.length; i++) {
            purchases[i] = READER.readValue(texts[i]);
            if (!Arrays.equals(WRITER.writeValueAsBytes(purchases[i]), texts[i])) {
                throw new IllegalStateException("it wrote other bytes for line " + (i + 1));
            }
        }
        Peer.Tally tally = new Peer.Tally();
        Peer.Stopwatch stopwatch = new Peer.Stopwatch();
        for (int next = 0, wanted = job.number("records"); tally.records < wanted; tally.records++) {
            byte[] text = WRITER.writeValueAsBytes(purchases[next]);
            tally.checksum += text.length + text[text.length / 2];
            next = next + 1 == purchases.length ? 0 : next + 1;
        }
        return stopwatch.stop().result(tally);
    }
}
