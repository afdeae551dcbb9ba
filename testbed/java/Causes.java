import java.io.File;
import java.io.FileOutputStream;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Waits for a disk, for pauses, and for a lock whose owner fell asleep long ago. Java 8 source.
 *
 * <p>Usage: {@code java Causes FOLDER}. At each line of input it does the next of the three, and prints its name.
 */
public final class Causes {
    static final Object LOCK = new Object();
    static volatile Object kept;

    public static void main(String[] args) throws Exception {
        start("owner", Causes::hoard);
        start("twin", Causes::twin);
        System.out.println("ready");
        System.in.read();
        journal(new File(args[0], "secret-name.log"));
        System.out.println("synced");

        System.in.read();
        Object[] live = new Object[500_000];
        for (int i = 0; i < live.length; i++) live[i] = new Object();
        kept = live;
        long before = paused();
        // A sample stands for some 50 ms, so these are 40.
        while (paused() - before < 2_000_000_000L) collect();
        System.out.println("truth paused " + (paused() - before));

        System.in.read();
        start("latecomer", () -> { synchronized (LOCK) { kept = null; } });
        System.in.read();
    }

    interface Work { void run() throws InterruptedException; }

    static void start(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    /** Half of its time it is idle, and half it waits for a pool, exactly as deep in its stack. */
    static void twin() throws InterruptedException {
        BlockingQueue<Object> work = new LinkedBlockingQueue<>(), pool = new LinkedBlockingQueue<>();
        while (true) {
            next(work);
            borrow(pool);
        }
    }

    static void next(BlockingQueue<Object> queue) throws InterruptedException { queue.poll(20, TimeUnit.MILLISECONDS); }
    static void borrow(BlockingQueue<Object> queue) throws InterruptedException { queue.poll(20, TimeUnit.MILLISECONDS); }

    static void hoard() {
        synchronized (LOCK) {
            while (true) LockSupport.park();
        }
    }

    static void journal(File file) throws Exception {
        byte[] block = new byte[1 << 20];
        try (FileOutputStream out = new FileOutputStream(file)) {
            for (long end = System.nanoTime() + 1_500_000_000L; System.nanoTime() < end; ) {
                out.getChannel().position(0);
                out.write(block);
                out.getFD().sync();
            }
        }
    }

    static void collect() { System.gc(); }

    static long paused() {
        long millis = 0;
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) millis += bean.getCollectionTime();
        return millis * 1_000_000;
    }
}
