import java.util.Random;
import java.util.zip.Deflater;

/** Troubles that come from how a JVM is set up or used, one for each argument. Java 8 source. */
public final class Setups {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        switch (args[0]) {
            case "finalizers": leaveToFinalizer(); break;
            case "locker": compress(); break;
            case "full": crowdTheHeap(); break;
            case "throw": parseBadInput(); break;
            default: while (true) sink = Math.sqrt(System.nanoTime());
        }
    }

    static final class Connection {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() throws InterruptedException { Thread.sleep(50); }
    }

    static void leaveToFinalizer() throws InterruptedException {
        for (int i = 0; i < 100_000; i++) sink = new Connection();
        System.gc();
        Thread.sleep(Long.MAX_VALUE);
    }

    /** Each call of deflate holds its arrays for milliseconds, while another thread needs a GC. */
    static void compress() {
        Thread allocator = new Thread(() -> {
            try {
                for (; ; Thread.sleep(1)) sink = new byte[100_000];
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        });
        allocator.start();
        byte[] input = new byte[1 << 20], output = new byte[2 << 20];
        new Random(1).nextBytes(input);
        for (Deflater deflater = new Deflater(); ; deflater.reset()) {
            deflater.setInput(input);
            deflater.deflate(output);
        }
    }

    /** Replaces small objects at random among those that fill most of the heap, so that no region is ever worth collecting. */
    static void crowdTheHeap() {
        Object[] kept = new Object[(int) (Runtime.getRuntime().maxMemory() * 0.8 / 52)];
        for (int i = 0; i < kept.length; i++) kept[i] = new byte[32];
        for (Random random = new Random(1); ; ) kept[random.nextInt(kept.length)] = new byte[32];
    }

    static void parseBadInput() {
        while (true) {
            try {
                sink = Integer.parseInt("none");
            } catch (NumberFormatException e) {
                sink = e;
            }
        }
    }
}
