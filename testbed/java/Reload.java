import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;

/**
 * Classes that live for a moment, all of one shape, so that their addresses are used again.
 *
 * <p>Method viaN calls only class PlugN, whose code is on line 1000 + N. With the argument "redefine" (and
 * this class as an agent) Plug0 is redefined instead, and only its line changes.
 */
public final class Reload {
    static final int KINDS = 4;
    static Instrumentation instrumentation;

    public static final class Plug0 implements Runnable { long x = 1; public void run() { for (int i = 0; i < 3_000_000; i++) x = x * 31 + (x >>> 3); } }

    public static void premain(String args, Instrumentation given) { instrumentation = given; }

    static void via0(Runnable plug) { plug.run(); }
    static void via1(Runnable plug) { plug.run(); }
    static void via2(Runnable plug) { plug.run(); }
    static void via3(Runnable plug) { plug.run(); }

    public static void main(String[] args) throws Exception {
        ByteArrayOutputStream buffer = new ByteArrayOutputStream();
        try (InputStream in = Reload.class.getResourceAsStream("Reload$Plug0.class")) {
            for (int b; (b = in.read()) >= 0; ) buffer.write(b);
        }
        String original = new String(buffer.toByteArray(), StandardCharsets.ISO_8859_1);
        boolean redefine = args[0].equals("redefine");
        Thread.currentThread().setName("work");
        System.out.println("ready");
        for (int i = 0; ; i++) {
            int kind = (i / 3 + i / 7) % KINDS;
            String name = redefine ? "Reload$Plug0" : "Reload$Plug" + kind;
            byte[] code = onLine(original.replace("Reload$Plug0", name), 1000 + kind).getBytes(StandardCharsets.ISO_8859_1);
            Class<?> type = Plug0.class;
            if (redefine) {
                instrumentation.redefineClasses(new ClassDefinition(type, code));
            } else {
                type = new ClassLoader(null) {
                    Class<?> define() { return defineClass(name, code, 0, code.length); }
                }.define();
            }
            Runnable plug = (Runnable) type.getConstructor().newInstance();
            if (kind == 0) via0(plug);
            if (kind == 1) via1(plug);
            if (kind == 2) via2(plug);
            if (kind == 3) via3(plug);
            if (i % 10 == 9) System.gc();
        }
    }

    /** Rewrites each LineNumberTable of one entry: length 6, count 1, bytecode 0, line. */
    static String onLine(String code, int line) {
        String table = "\0\0\0\6\0\1\0\0";
        return code.replaceAll("(?s)" + table + "..", table + (char) (line >> 8) + (char) (line & 0xff));
    }
}
