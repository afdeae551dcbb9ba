import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

/**
 * Rounds of deoptimisation, exceptions, stack overflows, contention and collection, each of which prints the
 * same checksum. Java 8 source.
 */
public final class Turmoil {
    static final Object LOCK = new Object();
    static volatile Object escape;
    static long shared;

    /** Each copy is compiled for even arguments alone, and deoptimised by the first odd one. */
    public static final class Fickle implements LongUnaryOperator {
        @Override public long applyAsLong(long x) { return (x & 1) == 0 ? x * 31 : Long.toString(x).hashCode(); }
    }

    public static void main(String[] args) throws Exception {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        try (InputStream in = Turmoil.class.getResourceAsStream("Turmoil$Fickle.class")) {
            for (int b; (b = in.read()) >= 0; ) code.write(b);
        }
        Thread work = new Thread(null, () -> rounds(code.toByteArray()), "work", 256 << 10);
        work.start();
        System.out.println("ready");
    }

    static void rounds(byte[] code) {
        try {
            for (int round = 1; ; round++) {
                System.out.println("sum " + (deoptimize(code) + 3 * exceptions() + 5 * overflows() + 7 * contend()));
                if (round % 20 == 0) System.gc();
                Thread.sleep(20);
            }
        } catch (Throwable t) {
            t.printStackTrace();
            System.exit(1);
        }
    }

    static long deoptimize(byte[] code) throws Exception {
        LongUnaryOperator fickle = (LongUnaryOperator) new ClassLoader(null) {
            Class<?> define() { return defineClass("Turmoil$Fickle", code, 0, code.length); }
        }.define().getConstructor().newInstance();
        long sum = 0;
        for (int i = 0; i < 20_000; i++) sum += fickle.applyAsLong(2L * i);
        return sum + fickle.applyAsLong(1);
    }

    static long exceptions() {
        long sum = 0;
        for (int i = 0; i < 200; i++) {
            try {
                sum += fail(i % 10, i % 3 == 0 ? null : new int[i % 5], i % 7);
            } catch (RuntimeException e) {
                sum += e.getClass().getName().hashCode();
            }
            escape = new byte[2048];
        }
        return sum;
    }

    static int fail(int depth, int[] array, int divisor) {
        return depth > 0 ? fail(depth - 1, array, divisor) + 1 : array[2] + 100 / divisor;
    }

    static long overflows() {
        try {
            return descend(0);
        } catch (StackOverflowError e) {
            return 1;
        }
    }

    static long descend(long depth) { return descend(depth + 1) + 1; }

    static long contend() throws InterruptedException {
        shared = 0;
        Thread rival = new Thread(Turmoil::count, "rival");
        rival.start();
        count();
        rival.join();
        return shared;
    }

    static void count() {
        for (int i = 0; i < 3; i++) {
            synchronized (LOCK) {
                long seen = shared;
                LockSupport.parkNanos(100_000);
                shared = seen + 1;
            }
        }
    }
}
