import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * JVMs that a thread dump has something to say about. Java 8 source.
 *
 * <p>Usage: {@code java Stuck MODE [N]}. Prints "ready" when the threads have settled.
 */
public final class Stuck {
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "locks": locks(); break;
            case "crowd": crowd(Integer.parseInt(args[1])); break;
            case "clock": start("work", Thread.State.RUNNABLE, Stuck::readClock); break;
            case "safepoint": safepoint(); break;
            case "virtual": virtual(); break;
            default: throw new IllegalArgumentException("unknown mode " + args[0]);
        }
        System.out.println("ready");
        if (System.in.read() == 'g') System.gc();
        Runtime.getRuntime().halt(0);
    }

    interface Work { void run() throws Exception; }

    static final class Task implements Runnable {
        final Work work;

        Task(Work work) { this.work = work; }

        @Override public void run() {
            try {
                work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }
    }

    static Thread start(String name, Work work) {
        Thread thread = new Thread(null, new Task(work), name, 256 << 10);
        thread.setDaemon(!name.startsWith("s"));
        thread.start();
        return thread;
    }

    static Thread start(String name, Thread.State until, Work work) throws Exception {
        return await(start(name, work), until);
    }

    // A thread can pass through the state on its way, while it loads a class.
    static Thread await(Thread thread, Thread.State state) throws Exception {
        for (int seen = 0; seen < 5; Thread.sleep(2)) seen = thread.getState() == state ? seen + 1 : 0;
        return thread;
    }

    static void forever() throws Exception { Thread.sleep(1L << 40); }

    // locks: one thread in each sort of wait, a deadlock of monitors and one of ReentrantLocks.

    static final class Ledger {}
    static final class Account {}
    static final class Mailbox {}

    static void locks() throws Exception {
        Ledger ledger = new Ledger();
        Mailbox mailbox = new Mailbox(), taken = new Mailbox();
        start("sleeper", Thread.State.TIMED_WAITING, () -> { synchronized (ledger) { holdClass(); } });
        start("blocked", Thread.State.BLOCKED, () -> { synchronized (ledger) { sink++; } });
        start("blocked on class", Thread.State.BLOCKED, Stuck::holdClass);
        start("waiter", Thread.State.WAITING, () -> { synchronized (mailbox) { mailbox.wait(); } });
        start("timed waiter", Thread.State.TIMED_WAITING, () -> { synchronized (mailbox) { mailbox.wait(1L << 40); } });
        Thread notified = start("notified", Thread.State.WAITING, () -> { synchronized (taken) { taken.wait(); } });
        start("notifier", Thread.State.TIMED_WAITING, () -> { synchronized (taken) { taken.notify(); forever(); } });
        await(notified, Thread.State.BLOCKED);
        start("latched", Thread.State.TIMED_WAITING, () -> new CountDownLatch(1).await(1, TimeUnit.DAYS));
        start("evil \u001b[2J\u009b\n\u202e", Thread.State.WAITING, () -> { while (true) LockSupport.park(); });

        ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
        shared.readLock().lock();
        start("writer", Thread.State.WAITING, () -> shared.writeLock().lock());
        Lock abandoned = new ReentrantLock();
        start("leaver", abandoned::lock).join();
        start("orphan", Thread.State.WAITING, abandoned::lock);

        Account left = new Account(), right = new Account();
        Lock first = new ReentrantLock(), second = new ReentrantLock();
        Thread[] monitors = {start("monitor-a", () -> transfer(left, right)), start("monitor-b", () -> transfer(right, left))};
        Thread[] locks = {start("lock-a", () -> transfer(first, second)), start("lock-b", () -> transfer(second, first))};
        while (holding.getCount() > 0) Thread.sleep(1);
        for (Thread thread : monitors) await(thread, Thread.State.BLOCKED);
        for (Thread thread : locks) await(thread, Thread.State.WAITING);
        start("bystander", Thread.State.BLOCKED, () -> { synchronized (left) { sink++; } });
        System.gc(); // The locks move while their threads sleep.
    }

    static synchronized void holdClass() throws Exception { forever(); }

    static final CountDownLatch holding = new CountDownLatch(4);

    static void meet() throws Exception {
        holding.countDown();
        while (holding.getCount() > 0) Thread.sleep(1);
    }

    static void transfer(Account from, Account to) throws Exception {
        synchronized (from) {
            meet();
            synchronized (to) { sink++; }
        }
    }

    static void transfer(Lock from, Lock to) throws Exception {
        from.lock();
        meet();
        to.lock();
    }

    // crowd: N threads, each parked 30 calls deep.

    static void crowd(int count) throws Exception {
        CountDownLatch never = new CountDownLatch(1);
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) threads[i] = start("worker-" + i, () -> descend(30, never));
        for (Thread thread : threads) while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
    }

    static void descend(int depth, CountDownLatch latch) throws Exception {
        if (depth > 1) descend(depth - 1, latch);
        else latch.await();
    }

    // clock: the thread is nearly always in a leaf call into C, which sets no frame anchor, once it is compiled.

    static void readClock() {
        while (true) sink = System.nanoTime();
    }

    // safepoint: with countedLoops compiled by C2 and -XX:-UseCountedLoopSafepoints, "spinner" never polls,
    // so the GC that a "g" on standard input asks for never starts.

    static volatile boolean spinning;

    static void safepoint() throws Exception {
        start("spinner", () -> sink = countedLoops(Integer.MAX_VALUE - 1));
        while (!spinning) Thread.sleep(1);
    }

    static long countedLoops(int rounds) {
        long x = 1;
        spinning = true;
        for (int i = 0; i < rounds; i++) {
            for (int j = 0; j < rounds; j++) x = x * 31 + (x >>> 7);
        }
        return x;
    }

    // virtual: a running virtual thread holds a monitor that "blocked" waits for. It needs JDK 21.

    static void virtual() throws Exception {
        Ledger ledger = new Ledger();
        Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, new Task(() -> {
            synchronized (ledger) {
                for (spinning = true; spinning; ) sink++;
            }
        }));
        while (!spinning) Thread.sleep(1);
        start("blocked", Thread.State.BLOCKED, () -> { synchronized (ledger) { sink++; } });
    }
}
