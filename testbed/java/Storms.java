import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

/**
 * Allocation and exceptions at rates that no probe can follow, and loops that keep in step with their TLABs. Java 8 source.
 *
 * <p>The first input line names modes, each of which then runs on a thread of its name. The next line stops them, and
 * prints "truth MODE BYTES" from the JVM's own count, and "truth thrown COUNT". In each loop, the method major allocates
 * three quarters of the bytes and the method minor the rest.
 */
public final class Storms {
    static final class Small { long a; int b; }

    static volatile boolean running = true;
    static volatile Object kept;
    static volatile long sink;
    static long thrown;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        allocated();
        System.out.println("ready");
        String[] modes = in.readLine().split(" ");
        Thread[] threads = new Thread[modes.length];
        for (int i = 0; i < modes.length; i++) {
            String mode = modes[i];
            threads[i] = new Thread(() -> run(mode), mode);
            threads[i].start();
        }
        in.readLine();
        running = false;
        for (Thread thread : threads) thread.join();
        System.out.println("truth thrown " + thrown);
        in.readLine();
    }

    static long allocated() {
        return ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean()).getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static void run(String mode) {
        while (running) {
            switch (mode) {
                case "classes": for (int i = 0; i < 100; i++) Classes.turn(); break;
                case "lines": for (int i = 0; i < 100; i++) OneClass.turn(); break;
                case "odd": for (int i = 0; i < 100; i++) Odd.turn(); break;
                case "crumbs": for (int i = 0; i < 100; i++) Crumbs.turn(); break;
                case "phases": Phases.turn(); break;
                case "throw": for (int i = 0; i < 100; i++) fail(); break;
                default: throw new IllegalArgumentException(mode);
            }
        }
        System.out.println("truth " + mode + " " + allocated());
    }

    static void work(int rounds) {
        long x = rounds;
        for (int i = 0; i < rounds; i++) x = x * 31 + (x >>> 7);
        sink = x;
    }

    static void fail() {
        try {
            throw new IllegalStateException();
        } catch (IllegalStateException e) {
            kept = e;
            thrown++;
        }
    }

    /** A turn is 2,048 bytes, in two classes. */
    static final class Classes {
        static void turn() { major(); minor(); work(2000); }
        static void major() { kept = new byte[1536 - 16]; }
        static void minor() { kept = new long[62]; }
    }

    /** A turn is four equal objects, of 4,096 bytes together. */
    static final class OneClass {
        static void turn() { for (int i = 0; i < 3; i++) major(); minor(); work(4000); }
        static void major() { kept = new byte[1008]; }
        static void minor() { kept = new byte[1008]; }
    }

    /** A turn is 3,040 bytes. */
    static final class Odd {
        static void turn() { major(); minor(); work(3000); }
        static void major() { kept = new byte[2280 - 16]; }
        static void minor() { kept = new byte[760 - 16]; }
    }

    /** A turn is a buffer and 64 small objects. */
    static final class Crumbs {
        static void turn() { major(); for (int i = 0; i < 64; i++) minor(); work(6000); }
        static void major() { kept = new byte[4608 - 16]; }
        static void minor() { kept = new Small(); }
    }

    /** A fast phase, a slow one and a rest. Sampling by the clock would find mostly the slow one. */
    static final class Phases {
        static void turn() {
            for (int i = 0; i < 900; i++) major();
            for (int i = 0; i < 300; i++) { minor(); work(3000); }
            LockSupport.parkNanos(1_000_000);
        }
        static void major() { kept = new byte[1008]; }
        static void minor() { kept = new byte[1008]; }
    }
}
