import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Virtual threads that wait, from Java 21.
 *
 * <p>"locks N": from one line of input to the next, N threads take turns at a lock, and from Java 24 N more at a
 * monitor. They time their own waits. Others are idle. "census N": N threads are parked, both carriers are pinned, and
 * seven threads wait for one.
 */
public final class Waiters {
    static final class Ledger {}

    static final ReentrantLock TURNSTILE = new ReentrantLock(true);
    static final Ledger LEDGER = new Ledger();
    static final LongAdder FOR_LOCK = new LongAdder(), FOR_MONITOR = new LongAdder();
    static volatile boolean running = true;

    interface Work { void run() throws Exception; }

    public static void main(String[] args) throws Exception {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "2");
        System.setProperty("jdk.virtualThreadScheduler.maxPoolSize", "2");
        int count = Integer.parseInt(args[1]);
        if (args[0].equals("locks")) locks(count);
        else census(count);
        System.in.read();
    }

    static Thread start(String name, Work work) {
        return Thread.ofVirtual().name(name).start(() -> {
            try {
                work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
    }

    static void locks(int count) throws Exception {
        start("idle-latch", new CountDownLatch(1)::await);
        start("idle-queue", new LinkedBlockingQueue<>()::take);
        start("idle-sleep", () -> Thread.sleep(Long.MAX_VALUE));
        boolean monitors = Runtime.version().feature() >= 24;
        if (monitors) start("idle-wait", () -> { synchronized (Ledger.class) { Ledger.class.wait(); } });
        start("first", () -> {}).join();
        System.out.println("ready");
        System.in.read();
        Thread[] threads = new Thread[2 * count];
        for (int i = 0; i < count; i++) {
            threads[2 * i] = start("lock-" + i, () -> { while (running) passTurnstile(); });
            threads[2 * i + 1] = start("monitor-" + i, () -> { while (running && monitors) writeLedger(); });
        }
        System.in.read();
        running = false;
        for (Thread thread : threads) thread.join();
        System.out.println("truth lock " + FOR_LOCK.sum());
        System.out.println("truth monitor " + FOR_MONITOR.sum());
    }

    static void passTurnstile() throws Exception {
        long began = System.nanoTime();
        TURNSTILE.lock();
        FOR_LOCK.add(System.nanoTime() - began);
        if (running) Thread.sleep(20);
        TURNSTILE.unlock();
    }

    static void writeLedger() throws Exception {
        long began = System.nanoTime();
        synchronized (LEDGER) {
            FOR_MONITOR.add(System.nanoTime() - began);
            if (running) Thread.sleep(20);
        }
    }

    // A thread cannot unmount from a class's initialiser.
    static final class First { static { pin(); } }
    static final class Second { static { pin(); } }

    static final CountDownLatch PINNED = new CountDownLatch(2);

    static void pin() {
        PINNED.countDown();
        while (true) LockSupport.park();
    }

    static void census(int count) throws Exception {
        CountDownLatch never = new CountDownLatch(1);
        Thread[] parked = new Thread[count];
        for (int i = 0; i < count; i++) parked[i] = start("parked", never::await);
        for (Thread thread : parked) {
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        }
        start("pinned", First::new);
        start("pinned", Second::new);
        PINNED.await();
        for (int i = 0; i < 7; i++) start("queued", () -> {});
        System.out.println("ready");
    }
}
