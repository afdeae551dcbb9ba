import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads that spend their time in known ways. Java 8 source.
 *
 * <p>Usage: {@code java Walls IDLE_THREADS [THEIR_DEPTH]}. Those threads, and one that is blocked, wait from before it prints
 * "ready". An input line "s" starts a mix of threads, "e" ends the busy ones among them, and "b"
 * starts a series of brief ones.
 */
public final class Walls {
    static volatile long sink;
    static volatile boolean busy = true;

    public static void main(String[] args) throws Exception {
        int idlers = Integer.parseInt(args[0]), depth = args.length > 1 ? Integer.parseInt(args[1]) : 0;
        CountDownLatch started = new CountDownLatch(idlers);
        for (int i = 0; i < idlers; i++) {
            int number = i;
            start("idle-" + i, () -> {
                started.countDown();
                if (depth > 0) restBelow(depth, number);
                rest();
            });
        }
        started.await();
        Object lock = new Object();
        synchronized (lock) {
            Thread early = start("early", () -> blockForEver(lock));
            while (early.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            System.out.println("ready");
            for (int command; (command = System.in.read()) >= 0; ) {
                if (command == 's') mix();
                if (command == 'b') brief();
            }
        }
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void rest() { while (true) LockSupport.park(); }
    /** Each value of path gives another stack. */
    static void restBelow(int frames, int path) {
        if (frames == 0) rest();
        else if (path % 2 == 0) restBelow(frames - 1, path / 2);
        else restBelow(frames - 1, path / 2);
    }
    static void blockForEver(Object lock) { synchronized (lock) { sink++; } }

    /** Each of these threads prints "truth NAME NANOSECONDS", the time that it took. */
    static void mix() throws Exception {
        Object gate = new Object();
        Thread[] threads;
        synchronized (gate) {
            threads = new Thread[] {
                timed("once", () -> blockOnce(gate)), timed("spinner", () -> { while (busy) spin(10_000_000); }), timed("half", Walls::alternate),
            };
            Thread often = timed("often", Walls::parkOften);
            for (int command = 0; command != 'e' && command >= 0; ) command = System.in.read();
            busy = false;
            often.join();
        }
        for (Thread thread : threads) thread.join();
        System.out.println("done");
    }

    static Thread timed(String name, Runnable work) {
        return start(name, () -> {
            long begin = System.nanoTime();
            work.run();
            truth(name, System.nanoTime() - begin);
        });
    }

    /** The + operator would keep the thread busy with linking, outside the time that it reports. */
    static void truth(String key, long value) {
        System.out.println(new StringBuilder("truth ").append(key).append(' ').append(value));
    }

    static void blockOnce(Object gate) { synchronized (gate) { sink++; } }
    static void parkOften() { while (busy) LockSupport.parkNanos(1_000_000); }

    static void alternate() {
        long napping = 0;
        while (busy) {
            spin(40_000_000);
            napping -= System.nanoTime();
            nap(60_000_000);
            napping += System.nanoTime();
        }
        truth("napping", napping);
    }

    static void spin(long nanos) { for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) sink++; }
    static void nap(long nanos) { LockSupport.parkNanos(nanos); }

    /** A thousand threads nap for 3 ms, one after the other. It prints "truth brief NANOSECONDS". */
    static void brief() throws Exception {
        long[] napping = {0};
        for (int i = 0; i < 1000; i++) {
            start("brief", () -> {
                napping[0] -= System.nanoTime();
                nap(3_000_000);
                napping[0] += System.nanoTime();
            }).join();
        }
        truth("brief", napping[0]);
    }
}
