/** The twins of the helpers in family.hpp. */
final class Texts {
    private Texts() {}

    static String show(String text) {
        return String.valueOf(text);
    }

    static String initial(String text) {
        return text == null || text.isEmpty() ? "" : text.substring(0, 1);
    }

    static long number(String text) {
        long result = 0;
        for (int i = 1; text != null && i < text.length() && Character.isDigit(text.charAt(i)); i++) {
            result = result * 10 + (text.charAt(i) - '0');
        }
        return result;
    }
}
