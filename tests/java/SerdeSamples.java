import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.UUID;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.kstream.WindowedSerdes;
import org.apache.kafka.streams.kstream.internals.SessionWindow;
import org.apache.kafka.streams.kstream.internals.TimeWindow;

/**
 * Reads lines of a type and the decimal numbers that make a value of it. For each it writes, in hex, the bytes that
 * Java's serde gives. After "read TYPE HEX" it writes whether the serde takes those bytes.
 */
public final class SerdeSamples {
    private static final long WINDOW_SIZE = 1000;

    public static void main(String[] arguments) {
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().forEach(line -> {
            String[] words = line.split(" ", -1);
            System.out.println(words[0].equals("read") ? read(words[1], words[2]) : write(words));
        });
    }

    private static String write(String[] words) {
        long[] numbers = Arrays.stream(words).skip(1).mapToLong(Long::parseLong).toArray();
        return HexFormat.of().formatHex(serde(words[0]).serializer().serialize("topic", value(words[0], numbers)));
    }

    private static String read(String type, String hex) {
        try {
            serde(type).deserializer().deserialize("topic", HexFormat.of().parseHex(hex));
            return "taken";
        } catch (RuntimeException refusal) {
            return "refused";
        }
    }

    @SuppressWarnings("unchecked")
    private static Serde<Object> serde(String type) {
        return (Serde<Object>) switch (type) {
            case "short" -> Serdes.Short();
            case "int" -> Serdes.Integer();
            case "long" -> Serdes.Long();
            case "float" -> Serdes.Float();
            case "double" -> Serdes.Double();
            case "boolean" -> Serdes.Boolean();
            case "uuid" -> Serdes.UUID();
            case "string" -> Serdes.String();
            case "bytes" -> Serdes.ByteArray();
            case "window" -> WindowedSerdes.timeWindowedSerdeFrom(String.class, WINDOW_SIZE);
            case "session" -> WindowedSerdes.sessionWindowedSerdeFrom(String.class);
            default -> throw new IllegalArgumentException(type);
        };
    }

    private static Object value(String type, long[] numbers) {
        return switch (type) {
            case "short" -> (short) numbers[0];
            case "int" -> (int) numbers[0];
            case "long" -> numbers[0];
            case "float" -> Float.intBitsToFloat((int) numbers[0]);
            case "double" -> Double.longBitsToDouble(numbers[0]);
            case "boolean" -> numbers[0] == 1;
            case "uuid" -> new UUID(numbers[0], numbers[1]);
            case "string" -> text(numbers, 0);
            case "bytes" -> bytes(numbers);
            case "window" -> new Windowed<>(text(numbers, 2), new TimeWindow(numbers[0], numbers[1]));
            case "session" -> new Windowed<>(text(numbers, 2), new SessionWindow(numbers[0], numbers[1]));
            default -> throw new IllegalArgumentException(type);
        };
    }

    private static String text(long[] codePoints, int from) {
        StringBuilder text = new StringBuilder();
        Arrays.stream(codePoints).skip(from).forEach(point -> text.appendCodePoint((int) point));
        return text.toString();
    }

    private static byte[] bytes(long[] numbers) {
        byte[] bytes = new byte[numbers.length];
        for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) numbers[i];
        return bytes;
    }
}
