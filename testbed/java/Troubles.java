import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Programs with one thing wrong, or nothing, for jvmtap report. Java 8 source.
 *
 * <p>Usage: {@code java Troubles MODE}. Prints "ready" when the trouble is under way, and runs until it is killed.
 */
public final class Troubles {
    static final List<Object> KEPT = new ArrayList<>();
    static final Till TILL = new Till();
    static volatile Object escape;

    static final class Till {}

    interface Step { void run() throws Exception; }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "idle": break;
            case "pauses": pauses(); break;
            case "lock": for (int i = 0; i < 4; i++) repeat("work-" + i, Troubles::checkOut); break;
            case "blocked": blocked(); break;
            case "alloc": repeat("work", Troubles::render); break;
            case "oom": repeat("work", Troubles::overreach); break;
            case "straggler": straggler(); break;
            case "ordinary": repeat("main-loop", Troubles::ordinary); break;
            case "crowd": for (int i = 0; i < 4; i++) repeat("work-" + i, Troubles::compute); break;
            case "consumers": consumers(); break;
            case "backlog": backlog(); break;
            case "initializer": for (int i = 0; i < 3; i++) repeat("work-" + i, Troubles::convert); break;
            default: throw new IllegalArgumentException("unknown mode " + args[0]);
        }
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }

    static Thread repeat(String name, Step step) {
        Thread thread = new Thread(() -> {
            try {
                while (true) step.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.start();
        return thread;
    }

    // pauses: tidyUp asks for one full GC after another, of a heap with many live objects.

    static void pauses() {
        for (int i = 0; i < 300_000; i++) KEPT.add(new Object());
        repeat("work", Troubles::tidyUp);
    }

    static void tidyUp() {
        System.gc();
    }

    // lock: of four threads, three wait for the till at any moment.

    static void checkOut() throws InterruptedException {
        synchronized (TILL) {
            Thread.sleep(20);
        }
        Thread.sleep(1);
    }

    // blocked: the till's holder never lets go, and there is no cycle.

    static void blocked() throws InterruptedException {
        CountDownLatch taken = new CountDownLatch(1);
        repeat("work-holder", () -> callBank(taken));
        taken.await();
        Thread waiter = repeat("work-waiter", Troubles::checkOut);
        while (waiter.getState() != Thread.State.BLOCKED) Thread.sleep(1);
    }

    static void callBank(CountDownLatch taken) throws InterruptedException {
        synchronized (TILL) {
            taken.countDown();
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    // alloc: render does nothing but make garbage.

    static void render() {
        escape = new long[512];
    }

    // straggler: a monitoring thread asks for safepoints, each of which waits for the loop in checksum to end. That needs
    // jvmtest.StragglerFlags.

    static void straggler() {
        repeat("work", () -> {
            escape = checksum(700_000_000);
            Thread.sleep(500);
        });
        repeat("monitoring", () -> {
            ManagementFactory.getThreadMXBean().findDeadlockedThreads();
            Thread.sleep(100);
        });
    }

    static long checksum(int rounds) {
        long x = 1;
        for (int i = 0; i < rounds; i++) x = x * 31 + (x >>> 7);
        return x;
    }

    // ordinary: after a line of input, a pool grows to its size, four large arrays are kept, and there is one System.gc().

    static void ordinary() throws Exception {
        System.in.read();
        ExecutorService pool = Executors.newFixedThreadPool(600);
        KEPT.add(pool);
        for (int i = 0; i < 600; i++) {
            pool.execute(() -> {});
            Thread.sleep(8);
        }
        for (int i = 0; i < 4; i++) KEPT.add(new byte[1 << 20]);
        tidyUp();
        System.out.println("grown");
        Thread.sleep(Long.MAX_VALUE);
    }

    // oom: overreach asks for more than the heap, and swallows the error.

    static void overreach() throws InterruptedException {
        try {
            escape = new byte[1 << 30];
        } catch (OutOfMemoryError swallowed) {
            Thread.sleep(200);
        }
    }

    // crowd: more threads compute than there are CPUs, if the JVM has fewer than four.

    static void compute() {
        long x = System.nanoTime();
        for (int i = 0; i < 100_000; i++) x = x * 31 + (x >>> 7);
        if (x == 0) escape = x;
    }

    // consumers: every thread of a pool rests on an empty queue, which is no trouble.

    static void consumers() {
        BlockingQueue<Object> orders = new LinkedBlockingQueue<>();
        ExecutorService pool = Executors.newFixedThreadPool(4);
        for (int i = 0; i < 4; i++) pool.submit(() -> consume(orders));
    }

    static Object consume(BlockingQueue<Object> orders) throws InterruptedException {
        while (true) escape = orders.take();
    }

    // backlog: a pool gets twice the tasks that the till lets it finish.

    static void backlog() {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        repeat("feeder", () -> {
            pool.submit(() -> {
                checkOut();
                return null;
            });
            Thread.sleep(10);
        });
    }

    // initializer: a class's initialiser never returns, and other threads need the class.

    static final class Rates {
        static final Object TABLE = fetchRates();
    }

    static Object fetchRates() {
        return new CompletableFuture<>().join();
    }

    static void convert() {
        escape = Rates.TABLE;
    }
}
