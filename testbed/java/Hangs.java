import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Virtual threads that wait, and hangs that jstack does not explain. Java 21 source.
 *
 * <p>Usage: {@code java Hangs MODE [N]}. Prints "ready" when the threads have settled.
 */
public final class Hangs {
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static volatile long sink;

    interface Work { void run() throws Exception; }

    public static void main(String[] args) throws Exception {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", args[0].equals("pinned") ? "2" : "8");
        switch (args[0]) {
            case "crowd" -> crowd(Integer.parseInt(args[1]));
            case "cycles" -> cycles();
            case "pinned" -> pinned();
            case "left" -> left();
            case "healthy" -> healthy();
            default -> throw new IllegalArgumentException("unknown mode " + args[0]);
        }
        System.out.println("ready");
        System.in.read();
        Runtime.getRuntime().halt(0);
    }

    record Task(Work work) implements Runnable {
        @Override public void run() {
            try {
                work.run();
            } catch (Exception e) {
                e.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        }
    }

    static Thread virtual(String name, Work work) { return Thread.ofVirtual().name(name).start(new Task(work)); }

    static Thread platform(String name, Work work) { return Thread.ofPlatform().name(name).daemon().start(new Task(work)); }

    // A thread can pass through the state on its way, while it loads a class.
    static void await(Thread.State state, Thread... threads) throws Exception {
        for (Thread thread : threads) {
            for (int seen = 0; seen < 5; Thread.sleep(2)) seen = thread.getState() == state ? seen + 1 : 0;
        }
    }

    // crowd: N threads of an executor wait 20 calls deep, and one thread of each other container sleeps.

    static final List<ExecutorService> EXECUTORS = new ArrayList<>();

    static void crowd(int count) throws Exception {
        EXECUTORS.add(Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("request-", 0).factory()));
        EXECUTORS.add(Executors.newSingleThreadExecutor(Thread.ofVirtual().name("pooled").factory()));
        Thread[] threads = new Thread[count];
        CountDownLatch started = new CountDownLatch(count + 3);
        for (int i = 0; i < count; i++) {
            int index = i;
            EXECUTORS.get(0).execute(new Task(() -> {
                threads[index] = Thread.currentThread();
                started.countDown();
                descend(20);
            }));
        }
        Thread[] sleepers = new Thread[3];
        EXECUTORS.get(1).execute(new Task(() -> sleep(sleepers, 0, started)));
        virtual("loose", () -> sleep(sleepers, 1, started));
        Thread parent = virtual("parent", () -> {
            // This is what StructuredTaskScope is built on, in every release. It needs --add-opens.
            Class<?> flock = Class.forName("jdk.internal.misc.ThreadFlock");
            Thread child = Thread.ofVirtual().name("subtask").unstarted(new Task(() -> sleep(sleepers, 2, started)));
            flock.getMethod("start", Thread.class).invoke(flock.getMethod("open", String.class).invoke(null, "scope"), child);
            NEVER.await();
        });
        virtual("ended", () -> {}).join();
        started.await();
        for (Thread thread : threads) while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        await(Thread.State.TIMED_WAITING, sleepers);
        await(Thread.State.WAITING, parent);
        System.gc(); // The threads move while they sleep.
    }

    static void sleep(Thread[] sleepers, int index, CountDownLatch started) throws Exception {
        sleepers[index] = Thread.currentThread();
        started.countDown();
        Thread.sleep(1L << 40);
    }

    static void descend(int depth) throws Exception {
        if (depth > 1) descend(depth - 1);
        else NEVER.await();
    }

    // cycles: three deadlocks. The last mixes both kinds of thread with a lock, a monitor and a class.

    static final class Account {}
    static final class Ledger {}

    static final CountDownLatch HOLDING = new CountDownLatch(7);
    static final ReentrantLock STOCK = new ReentrantLock();

    static void meet() {
        HOLDING.countDown();
        try {
            while (HOLDING.getCount() > 0) Thread.sleep(1);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static final class Catalog {
        static int size;

        static {
            meet();
            STOCK.lock();
        }
    }

    static void cycles() throws Exception {
        ReentrantLock first = new ReentrantLock(), second = new ReentrantLock();
        Account left = new Account(), right = new Account();
        Ledger ledger = new Ledger();
        Thread[] parked = {
            virtual("lock-a", () -> transfer(first, second)), platform("lock-b", () -> transfer(second, first)),
            virtual("initializer", () -> sink = Catalog.size),
        };
        Thread[] blocked = {
            virtual("monitor-a", () -> transfer(left, right)), virtual("monitor-b", () -> transfer(right, left)),
            virtual("stocker", () -> { STOCK.lock(); meet(); synchronized (ledger) { sink++; } }),
        };
        platform("reader", () -> { synchronized (ledger) { meet(); sink = Catalog.size; } });
        HOLDING.await();
        await(Thread.State.WAITING, parked);
        await(Thread.State.BLOCKED, blocked);
        await(Thread.State.WAITING, virtual("bystander", first::lock));
        System.gc();
    }

    static void transfer(ReentrantLock from, ReentrantLock to) {
        from.lock();
        meet();
        to.lock();
    }

    static void transfer(Account from, Account to) {
        synchronized (from) {
            meet();
            synchronized (to) { sink++; }
        }
    }

    // pinned: a class initialiser pins its thread in every release. Two take both carriers, and five threads queue.

    static void hold() {
        try {
            NEVER.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static final class First { static int size; static { hold(); } }
    static final class Second { static int size; static { hold(); } }

    static void pinned() throws Exception {
        // Up to JDK 23 these leave spare carriers behind, which are of no help later.
        Work brief = () -> { synchronized (NEVER) { NEVER.wait(50); } };
        for (Thread thread : List.of(virtual("brief", brief), virtual("brief", brief), virtual("brief", brief))) thread.join();
        await(Thread.State.WAITING, virtual("pinned-1", () -> sink = First.size), virtual("pinned-2", () -> sink = Second.size));
        for (int i = 0; i < 5; i++) virtual("queued-" + i, NEVER::countDown);
    }

    // left: one thread wants a lock whose owner has ended. Another was notified by one that keeps the monitor.

    static void left() throws Exception {
        platform("careless", STOCK::lock).join();
        await(Thread.State.WAITING, virtual("victim", STOCK::lock));
        Ledger ledger = new Ledger();
        Thread notified = virtual("notified", () -> { synchronized (ledger) { ledger.wait(); } });
        await(Thread.State.WAITING, notified);
        platform("keeper", () -> { synchronized (ledger) { ledger.notify(); NEVER.await(); } });
        await(Thread.State.BLOCKED, notified);
    }

    // healthy: threads of both kinds fight over pairs of locks. They take them in order, or give up after a while.

    static void healthy() {
        ReentrantLock[] locks = {new ReentrantLock(), new ReentrantLock(true), new ReentrantLock()};
        ReentrantLock[] unordered = {new ReentrantLock(), new ReentrantLock()};
        Account[] accounts = {new Account(), new Account(), new Account()};
        Work ordered = () -> {
            for (ThreadLocalRandom random = ThreadLocalRandom.current(); ; ) {
                int low = random.nextInt(2), high = low + 1 + random.nextInt(2 - low);
                switch (random.nextInt(3)) {
                    case 0 -> locked(locks[low], () -> locked(locks[high], Hangs::work));
                    case 1 -> { synchronized (accounts[low]) { synchronized (accounts[high]) { work(); } } }
                    default -> { synchronized (accounts[high]) { locked(locks[low], Hangs::work); } }
                }
            }
        };
        for (int i = 0; i < 6; i++) {
            platform("platform-" + i, ordered);
            virtual("virtual-" + i, ordered);
        }
        for (int i = 0; i < 2; i++) {
            ReentrantLock mine = unordered[i], other = unordered[1 - i];
            platform("hopeful-" + i, () -> locked(mine, () -> {
                while (true) if (other.tryLock(200, TimeUnit.MILLISECONDS)) other.unlock();
            }));
        }
    }

    static volatile Object garbage;

    static void work() { garbage = new byte[256]; }

    static void locked(ReentrantLock lock, Work work) throws Exception {
        lock.lock();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }
}
