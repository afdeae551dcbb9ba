import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Virtual threads that wait, from Java 21.
 *
 * <p>"locks N": from one line of input to the next, N threads take turns at a lock, and from Java 24 N more at a
 * monitor. They time their own waits. Others are idle. "census N": N threads are parked, both carriers are pinned, and
 * seven threads wait for one. "crowd N": N threads are idle; at a line of input 24 more hang, and at the next a GC runs.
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
        else if (args[0].equals("crowd")) crowd(count);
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

    static void crowd(int count) throws Exception {
        Thread[] threads = new Thread[count];
        Runnable idle = new Semaphore(0)::acquireUninterruptibly;
        for (int i = 0; i < count; i++) threads[i] = Thread.ofVirtual().name("parked").start(idle);
        awaitAll(threads, Thread.State.WAITING);
        System.out.println("ready");
        System.in.read();
        threads = new Thread[24];
        for (int i = 0; i < threads.length; i++) threads[i] = start("stuck", Waiters::hang);
        awaitAll(threads, Thread.State.TIMED_WAITING);
        System.out.println("stuck");
        System.in.read();
        System.gc();
        System.out.println("collected");
    }

    static void hang() throws Exception {
        Thread.sleep(3_600_000);
    }

    static void awaitAll(Thread[] threads, Thread.State state) throws Exception {
        for (Thread thread : threads) {
            while (thread.getState() != state) Thread.sleep(1);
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
        awaitAll(parked, Thread.State.WAITING);
        start("pinned", First::new);
        start("pinned", Second::new);
        PINNED.await();
        for (int i = 0; i < 7; i++) start("queued", () -> {});
        System.out.println("ready");
    }
}
