import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.module.blackbird.BlackbirdModule;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Jackson as a Kafka serde calls it, tuned for speed. It does the work of weir_json.cpp. */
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

    private static final JsonMapper MAPPER = JsonMapper.builder()
        .addModule(new BlackbirdModule())
        .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
        .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
        .build();
    private static final ObjectReader READER = MAPPER.readerFor(Purchase.class);
    private static final ObjectWriter WRITER = MAPPER.writerFor(Purchase.class);

    private static byte[][] lines(Peer.Job job) throws IOException {
        return Files.readAllLines(Path.of(job.text("payloads"))).stream()
            .map(line -> line.getBytes(StandardCharsets.UTF_8)).toArray(byte[][]::new);
    }

    private static long ofText(String text) {
        return text.length() + text.charAt(text.length() - 1);
    }

    static String read(Peer.Job job) throws IOException {
        byte[][] texts = lines(job);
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
        byte[][] texts = lines(job);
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
