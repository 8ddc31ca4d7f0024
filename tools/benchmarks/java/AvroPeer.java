import bench.Order;
import bench.Purchase;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificDatumWriter;
import org.apache.avro.util.ClassSecurityValidator;
import org.apache.avro.util.Utf8;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/**
 * Avro's specific reader and writer in Confluent's frame, with a fixed id and no registry, tuned for speed. It does the
 * work of weir_serdes.cpp. An instance is for one thread.
 */
public final class AvroPeer {
    private static final byte[] FRAME = {0, 0, 0, 0, 1};

    /** Unlike ByteArrayOutputStream, it takes no lock and shows its array. */
    private static final class Buffer extends OutputStream {
        final byte[] bytes = Arrays.copyOf(FRAME, 4096);
        int size;

        @Override
        public void write(int value) {
            bytes[size++] = (byte) value;
        }

        @Override
        public void write(byte[] source, int offset, int length) {
            System.arraycopy(source, offset, bytes, size, length);
            size += length;
        }
    }

    static {
        ClassSecurityValidator.setGlobal(ClassSecurityValidator.composite(ClassSecurityValidator.DEFAULT,
            type -> type.getPackageName().equals("bench")));
    }

    private final SpecificDatumReader<Order> reader;
    private final SpecificDatumWriter<Order> writer;
    private final Buffer buffer = new Buffer();
    private final BinaryEncoder encoder = EncoderFactory.get().binaryEncoder(buffer, null);
    private BinaryDecoder decoder;

    AvroPeer() {
        SpecificData data = new SpecificData();
        data.setCustomCoders(true);
        // The fast reader passes over the custom coders, which read this record faster.
        data.setFastReaderEnabled(false);
        reader = new SpecificDatumReader<>(Order.getClassSchema(), Order.getClassSchema(), data);
        writer = new SpecificDatumWriter<>(Order.getClassSchema(), data);
    }

    /** Into `reused`, unless that is null. */
    Order decode(byte[] bytes, Order reused) throws IOException {
        if (!Arrays.equals(bytes, 0, FRAME.length, FRAME, 0, FRAME.length)) throw new IOException("an unknown schema");
        decoder = DecoderFactory.get().binaryDecoder(bytes, FRAME.length, bytes.length - FRAME.length, decoder);
        return reader.read(reused, decoder);
    }

    private void encodeIntoBuffer(Order order) throws IOException {
        buffer.size = FRAME.length;
        writer.write(order, encoder);
        encoder.flush();
    }

    byte[] encode(Order order) throws IOException {
        encodeIntoBuffer(order);
        return Arrays.copyOf(buffer.bytes, buffer.size);
    }

    /** In place, as nothing else has the object. */
    static Order discounted(Order order) {
        Purchase purchase = order.getPurchase();
        purchase.setPrice(Math.round(purchase.getPrice() * (1 - purchase.getDiscount()) * 100) / 100.0);
        purchase.setDiscount(0);
        return order;
    }

    /** Streams reads ahead in each partition, so every record needs an object of its own. */
    static Serde<Order> serde() {
        AvroPeer avro = new AvroPeer();
        return Serdes.serdeFrom(
            (topic, order) -> {
                try {
                    return order == null ? null : avro.encode(order);
                } catch (IOException failure) {
                    throw new UncheckedIOException(failure);
                }
            },
            (topic, bytes) -> {
                try {
                    return bytes == null ? null : avro.decode(bytes, null);
                } catch (IOException failure) {
                    throw new UncheckedIOException(failure);
                }
            });
    }

    private static long sumOf(CharSequence text) {
        Utf8 bytes = (Utf8) text;
        return bytes.getByteLength() + Byte.toUnsignedInt(bytes.getBytes()[bytes.getByteLength() - 1]);
    }

    private static long sumOf(Order order) {
        Purchase purchase = order.getPurchase();
        long sum = sumOf(purchase.getId()) + sumOf(purchase.getProduct()) + sumOf(purchase.getCountry())
            + sumOf(purchase.getNote()) + (purchase.getGift() ? 1 : 0) + purchase.getTime() + purchase.getCustomer()
            + purchase.getQuantity() + Double.doubleToRawLongBits(purchase.getPrice())
            + Double.doubleToRawLongBits(purchase.getDiscount()) + sumOf(order.getRecipient()) + sumOf(order.getEmail())
            + sumOf(order.getStreet()) + sumOf(order.getCity())
            + (order.getCoupon() == null ? 0 : sumOf(order.getCoupon()));
        List<Long> parcels = order.getParcels();
        for (int i = 0; i < parcels.size(); i++) sum += parcels.get(i);
        return sum;
    }

    static String read(Peer.Job job) throws IOException {
        byte[][] documents = job.documents();
        AvroPeer avro = new AvroPeer();
        Order order = null;
        Peer.Tally tally = new Peer.Tally();
        Peer.Stopwatch stopwatch = new Peer.Stopwatch();
        for (int next = 0, wanted = job.number("records"); tally.records < wanted; tally.records++) {
            order = avro.decode(documents[next], order);
            tally.checksum += sumOf(order);
            next = next + 1 == documents.length ? 0 : next + 1;
        }
        return stopwatch.stop().result(tally);
    }

    static String write(Peer.Job job) throws IOException {
        byte[][] documents = job.documents();
        AvroPeer avro = new AvroPeer();
        Order[] orders = new Order[documents.length];
        for (int i = 0; i < documents.length; i++) {
            orders[i] = avro.decode(documents[i], null);
            if (!Arrays.equals(avro.encode(orders[i]), documents[i])) {
                throw new IllegalStateException("it wrote other bytes for line " + (i + 1));
            }
        }
        Peer.Tally tally = new Peer.Tally();
        Peer.Stopwatch stopwatch = new Peer.Stopwatch();
        for (int next = 0, wanted = job.number("records"); tally.records < wanted; tally.records++) {
            avro.encodeIntoBuffer(orders[next]);
            tally.checksum += avro.buffer.size + Byte.toUnsignedInt(avro.buffer.bytes[avro.buffer.size / 2]);
            next = next + 1 == orders.length ? 0 : next + 1;
        }
        return stopwatch.stop().result(tally);
    }
}
