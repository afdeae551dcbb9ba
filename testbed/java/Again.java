import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;

/**
 * Runs Happen without end, each time in a new class loader, so that its classes are loaded, compiled and
 * unloaded anew. From Java 21 a virtual thread works between the rounds. Java 11 source.
 *
 * <p>Usage: {@code java Again FOLDER}, where the folder holds Happen's classes.
 */
public final class Again {
    static volatile Object escape;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        System.setIn(new ByteArrayInputStream(new byte[0]));
        URL[] path = {new File(args[0]).toURI().toURL()};
        while (true) {
            try (URLClassLoader loader = new URLClassLoader(path, null)) {
                loader.loadClass("Happen").getMethod("main", String[].class).invoke(null, (Object) new String[0]);
            }
            if (Runtime.version().feature() >= 21) {
                ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) Again::allocate)).join();
            }
            allocate();
        }
    }

    static void allocate() {
        for (int i = 0; i < 200_000; i++) escape = new byte[1000];
    }
}
