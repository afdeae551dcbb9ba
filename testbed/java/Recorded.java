import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * Does a known amount of each thing that a JFR file holds, seldom enough that none is thinned. Java 8 source.
 *
 * <p>It starts on a line of input, and ends on the next.
 */
public final class Recorded {
    static final class Ledger {}

    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile long sink;
    static volatile Object escape;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        System.in.read();
        Ledger ledger = new Ledger();
        ReentrantLock lock = new ReentrantLock();
        contend("monitor", Thread.State.BLOCKED, inside -> { synchronized (ledger) { inside.run(); } });
        contend("park", Thread.State.WAITING, inside -> { lock.lock(); inside.run(); lock.unlock(); });
        long bytes = 0;
        for (int i = 0; i < 5; i++) {
            bytes += allocate();
            descend(100);
            System.gc();
        }
        System.out.println("truth bytes " + bytes);
        System.in.read();
    }

    static long allocate() {
        long[] array = new long[1 << 20];
        escape = array;
        return 8L * array.length;
    }

    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else burn();
    }

    /** Takes 100 ms of CPU time. */
    static void burn() {
        long end = THREADS.getCurrentThreadCpuTime() + 100_000_000;
        while (THREADS.getCurrentThreadCpuTime() < end) {
            long x = sink;
            for (int i = 0; i < 20_000; i++) x = x * 31 + (x >>> 7) + i;
            sink = x;
        }
    }

    /** Makes a thread wait once, and prints the bounds of that wait in nanoseconds. */
    static void contend(String name, Thread.State waiting, Consumer<Runnable> guard) throws Exception {
        CompletableFuture<Path> stat = new CompletableFuture<>();
        Runnable nothing = () -> {};
        FutureTask<Long> most = new FutureTask<>(() -> {
            stat.complete(Paths.get("/proc/thread-self/stat").toRealPath());
            long start = System.nanoTime();
            // A wait may include steal time from the run before it, so that run has to begin after the start too.
            Thread.sleep(1);
            guard.accept(nothing);
            return System.nanoTime() - start;
        });
        Thread rival = new Thread(most, name);
        FutureTask<Long> least = new FutureTask<>(() -> {
            rival.start();
            // A thread has passed the probe only once the kernel has put it to sleep.
            Path path = stat.get();
            do Thread.sleep(1); while (rival.getState() != waiting || !new String(Files.readAllBytes(path)).contains(") S "));
            long start = System.nanoTime();
            // A wait for a monitor must not end while the waiter is awake to try again, as in Happen.
            do Thread.sleep(100); while (!new String(Files.readAllBytes(path)).contains(") S "));
            return System.nanoTime() - start;
        });
        guard.accept(least);
        System.out.println("truth " + name + ".least " + least.get());
        System.out.println("truth " + name + ".most " + most.get());
    }
}
