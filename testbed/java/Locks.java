import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Consumer;

/**
 * Contention for each sort of lock, and each sort of idle waiting. Java 8 source.
 *
 * <p>Usage: {@code java Locks kinds|storm|crowd}. It starts on a line of input. Each contender is a thread that
 * prints "truth NAME.least" and "truth NAME.most", the bounds of its wait in nanoseconds.
 */
public final class Locks {
    static final class Ledger {}

    static final class Mutex extends AbstractQueuedSynchronizer {
        @Override protected boolean tryAcquire(int unused) {
            if (!compareAndSetState(0, 1)) return false;
            setExclusiveOwnerThread(Thread.currentThread());
            return true;
        }

        @Override protected boolean tryRelease(int unused) {
            setExclusiveOwnerThread(null);
            setState(0);
            return true;
        }
    }

    /** A guard runs something while it holds a lock. */
    interface Guard extends Consumer<Runnable> {}

    static Guard guard(Runnable lock, Runnable unlock) {
        return inside -> {
            lock.run();
            inside.run();
            unlock.run();
        };
    }

    public static void main(String[] args) throws Exception {
        ManagementFactory.getThreadMXBean().setThreadContentionMonitoringEnabled(true);
        System.out.println("ready");
        System.in.read();
        if (args[0].equals("storm")) storm();
        else if (args[0].equals("crowd")) crowd();
        else kinds();
        System.out.println("done");
        System.in.read();
    }

    static void kinds() throws Exception {
        Ledger ledger = new Ledger();
        ReentrantLock lock = new ReentrantLock();
        ReentrantReadWriteLock shared = new ReentrantReadWriteLock(true);
        StampedLock stamped = new StampedLock();
        Mutex mutex = new Mutex();
        Guard monitor = inside -> { synchronized (ledger) { inside.run(); } };
        Guard reentrant = guard(lock::lock, lock::unlock), custom = guard(() -> mutex.acquire(1), () -> mutex.release(1));
        Guard write = guard(stamped::writeLock, stamped::tryUnlockWrite);
        Thread[] threads = {
            contend("monitor", monitor, monitor), contend("reentrant", reentrant, reentrant),
            contend("custom", custom, custom), contend("stamped", write, write),
            contend("writer", guard(shared.readLock()::lock, shared.readLock()::unlock),
                    guard(shared.writeLock()::lock, shared.writeLock()::unlock)),
        };
        for (Thread thread : threads) thread.join();
        idle();
    }

    /** This is the JVM's own count of the time that this thread has waited for monitors. */
    static long blockedNanos() {
        return ManagementFactory.getThreadMXBean().getThreadInfo(Thread.currentThread().getId()).getBlockedTime() * 1_000_000;
    }

    static Thread start(String name, Callable<?> work) {
        Thread thread = new Thread(() -> {
            try {
                work.call();
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        }, name);
        thread.start();
        return thread;
    }

    /** The locks move when none of the five is wanted: an object's class cannot be read while a GC moves it. */
    static final Phaser HALFWAY = new Phaser(5) {
        @Override protected boolean onAdvance(int phase, int parties) {
            System.gc();
            return true;
        }
    };

    /** A thread that is BLOCKED has begun to wait only once the kernel has put it to sleep. */
    static boolean sleeps(Path stat) {
        try {
            return new String(Files.readAllBytes(stat)).contains(") S ");
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Returns how long a thread has run or waited for a CPU so far. */
    static long awake(Path stat) throws IOException {
        String[] figures = new String(Files.readAllBytes(stat.resolveSibling("schedstat"))).split(" ");
        return Long.parseLong(figures[0]) + Long.parseLong(figures[1]);
    }

    /** Ten times, a thread waits for a lock that another goes on to hold for 120 ms, as in Happen. */
    static Thread contend(String name, Guard holder, Guard contender) {
        Thread.State waiting = name.equals("monitor") ? Thread.State.BLOCKED : Thread.State.WAITING;
        return start(name, () -> {
            Thread self = Thread.currentThread();
            Path stat = Paths.get("/proc/thread-self/stat").toRealPath();
            long[] waited = {0}, keptWaiting = {0};
            for (int i = 0; i < 10; i++) {
                Semaphore held = new Semaphore(0), asking = new Semaphore(0);
                Thread owner = start("holder", () -> {
                    holder.accept(() -> {
                        held.release();
                        asking.acquireUninterruptibly();
                        do LockSupport.parkNanos(1_000_000); while (self.getState() != waiting || !sleeps(stat));
                        keptWaiting[0] -= System.nanoTime();
                        Known.pause(120);
                        keptWaiting[0] += System.nanoTime();
                        while (!sleeps(stat)) Known.pause(1);
                    });
                    return null;
                });
                held.acquire();
                long before = awake(stat);
                contender(contender, asking, waited);
                // The waiter for a monitor may wake up meanwhile, to try again.
                long retrying = waiting == Thread.State.BLOCKED ? awake(stat) - before : 0;
                owner.join();
                keptWaiting[0] -= retrying;
                if (i == 5) HALFWAY.arriveAndAwaitAdvance();
            }
            System.out.println("truth " + name + ".least " + keptWaiting[0]);
            System.out.println("truth " + name + ".most " + waited[0]);
            return null;
        });
    }

    static void contender(Guard guard, Semaphore asking, long[] waited) {
        Runnable stop = () -> waited[0] += System.nanoTime();
        waited[0] -= System.nanoTime();
        // A wait may include steal time from the run before it, so that run has to begin after the start too.
        Known.pause(1);
        // Until here it may be blocked on the loading of a class, which the holder would take for its own lock.
        asking.release();
        guard.accept(stop);
    }

    /** Each idle thread waits many times, and always for work or time, never for a lock. */
    static void idle() throws Exception {
        TimeUnit ms = TimeUnit.MILLISECONDS;
        ReentrantLock lock = new ReentrantLock();
        Condition condition = lock.newCondition();
        Object monitor = new Object();
        Callable<?>[] waits = {
            () -> { lock.lock(); condition.await(10, ms); lock.unlock(); return null; },
            () -> awaitNotify(monitor),
            () -> new CountDownLatch(1).await(10, ms),
            () -> new Semaphore(0).tryAcquire(10, ms),
            () -> new SynchronousQueue<Object>().poll(10, ms),
            () -> new FutureTask<Object>(() -> null).get(10, ms),
            () -> new CompletableFuture<Object>().get(10, ms),
            () -> { LockSupport.parkNanos(10_000_000); return null; },
            () -> { LockSupport.parkNanos(new int[0], 10_000_000); return null; },
            pool(Executors.newFixedThreadPool(1, task -> new Thread(task, "idle-pool"))),
            pool(new ForkJoinPool(2)),
            pool(virtualThreads()),
        };
        Thread[] threads = new Thread[waits.length];
        for (int i = 0; i < waits.length; i++) {
            Callable<?> wait = waits[i];
            threads[i] = start("idle-" + i, () -> {
                for (int round = 0; round < 50; round++) {
                    try {
                        wait.call();
                    } catch (TimeoutException expected) {
                        // Nobody completes the futures.
                    }
                }
                return null;
            });
        }
        for (Thread thread : threads) thread.join();
    }

    static Object awaitNotify(Object monitor) throws InterruptedException {
        synchronized (monitor) { monitor.wait(10); }
        return null;
    }

    static Callable<?> pool(ExecutorService pool) {
        return () -> {
            Thread.sleep(10);
            return pool.submit(() -> {}).get();
        };
    }

    static ExecutorService virtualThreads() throws Exception {
        try {
            return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        } catch (NoSuchMethodException e) {
            return new ForkJoinPool(1);
        }
    }

    static volatile boolean rushing = true;

    /**
     * Six threads take turns at a monitor and six at a ReentrantLock, beside idle workers. Until the first line of input,
     * many more make a storm of waits. At each line it prints the nanoseconds that the two groups have waited so far.
     */
    static void crowd() throws Exception {
        AtomicLong forMonitor = new AtomicLong(), forLock = new AtomicLong();
        takeTurns("monitor", 6, monitorGuard(), forMonitor, () -> true);
        ReentrantLock lock = new ReentrantLock(true);
        takeTurns("reentrant", 6, guard(lock::lock, lock::unlock), forLock, () -> true);
        for (int i = 0; i < 16; i++) {
            takeTurns("rush", 3, monitorGuard(), new AtomicLong(), () -> rushing);
            start("idle", () -> { while (true) new CountDownLatch(1).await(50, TimeUnit.MILLISECONDS); });
        }
        for (int line = 0; System.in.read() >= 0; line++) {
            rushing = false;
            System.out.println("truth monitor." + line + " " + forMonitor + "\ntruth reentrant." + line + " " + forLock);
        }
    }

    static Guard monitorGuard() {
        Ledger ledger = new Ledger();
        return inside -> { synchronized (ledger) { inside.run(); } };
    }

    static void takeTurns(String name, int threads, Guard guard, AtomicLong waited, Callable<Boolean> goOn) {
        for (int i = 0; i < threads; i++) {
            start(name, () -> {
                while (goOn.call()) {
                    long asked = System.nanoTime();
                    guard.accept(() -> {
                        waited.addAndGet(System.nanoTime() - asked);
                        LockSupport.parkNanos(1_000_000);
                    });
                    LockSupport.parkNanos(500_000);
                }
                return null;
            });
        }
    }

    /** Four threads make thousands of short waits for one monitor. The truth is the JVM's own count. */
    static void storm() throws Exception {
        Ledger ledger = new Ledger();
        long[] blocked = new long[4];
        Thread[] threads = new Thread[blocked.length];
        for (int i = 0; i < threads.length; i++) {
            int index = i;
            threads[i] = start("storm", () -> {
                for (int round = 0; round < 1200; round++) {
                    synchronized (ledger) { LockSupport.parkNanos(200_000); }
                    LockSupport.parkNanos(200_000);
                }
                return blocked[index] = blockedNanos();
            });
        }
        for (Thread thread : threads) thread.join();
        System.out.println("truth storm " + java.util.Arrays.stream(blocked).sum());
    }
}
