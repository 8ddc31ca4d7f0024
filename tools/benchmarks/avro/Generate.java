import java.io.File;
import java.io.IOException;
import org.apache.avro.compiler.specific.SpecificCompiler;

/** Has Avro's compiler write the classes of a schema file into a folder. Their strings are Utf8, never decoded. */
final class Generate {
    public static void main(String[] arguments) throws IOException {
        SpecificCompiler.compileSchema(new File(arguments[0]), new File(arguments[1]));
    }
}
