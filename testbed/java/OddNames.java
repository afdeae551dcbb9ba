import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/** Spins in a class and a method whose names Java source could not give. It needs verification off. */
public final class OddNames {
    public static final class Plain implements Runnable {
        volatile long sink;

        public void run() { placeholder(); }
        void placeholder() { while (true) sink++; }
    }

    static String constant(String text) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new DataOutputStream(bytes).writeUTF(text);
        return bytes.toString("ISO-8859-1");
    }

    public static void main(String[] args) throws Exception {
        ByteArrayOutputStream buffer = new ByteArrayOutputStream();
        try (InputStream in = OddNames.class.getResourceAsStream("OddNames$Plain.class")) {
            for (int b; (b = in.read()) >= 0; ) buffer.write(b);
        }
        byte[] code = buffer.toString("ISO-8859-1")
                .replace(constant("OddNames$Plain"), constant("Caf\u00e9\ud83d\ude00"))
                .replace(constant("placeholder"), constant("nul\u0000;../<script>\ud83d\ude00"))
                .getBytes(StandardCharsets.ISO_8859_1);
        Class<?> odd = new ClassLoader(null) {
            Class<?> define() { return defineClass(null, code, 0, code.length); }
        }.define();
        new Thread((Runnable) odd.getConstructor().newInstance(), "work \u00e9\ud83d\ude00\u0000;../<script>").start();
        System.out.println("ready");
    }
}
