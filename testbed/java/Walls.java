import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads that spend their time in known ways. Java 8 source.
 *
 * <p>Usage: {@code java Walls IDLE_THREADS}. Those threads, and one that is blocked, wait from before it prints
 * "ready". An input line "s" starts a mix of threads, and "b" a series of brief ones.
 */
public final class Walls {
    static volatile long sink;
    static volatile boolean running = true;

    public static void main(String[] args) throws Exception {
        int idlers = Integer.parseInt(args[0]);
        CountDownLatch started = new CountDownLatch(idlers);
        for (int i = 0; i < idlers; i++) {
            start("idle-" + i, () -> {
                started.countDown();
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
    static void blockForEver(Object lock) { synchronized (lock) { sink++; } }

    /** All these last as long as 10,000 parks of a millisecond. It prints "truth mix NANOSECONDS". */
    static void mix() throws Exception {
        Object gate = new Object();
        long begin = System.nanoTime();
        Thread[] threads;
        synchronized (gate) {
            threads = new Thread[] {
                start("once", () -> blockOnce(gate)), start("spinner", Walls::spinAlways), start("half", Walls::alternate),
            };
            start("often", Walls::parkOften).join();
            running = false;
        }
        for (Thread thread : threads) thread.join();
        System.out.println("truth mix " + (System.nanoTime() - begin));
    }

    static void blockOnce(Object gate) { synchronized (gate) { sink++; } }
    static void parkOften() { for (int i = 0; i < 10_000; i++) LockSupport.parkNanos(1_000_000); }
    static void spinAlways() { while (running) sink++; }

    /** It prints "truth napping NANOSECONDS". */
    static void alternate() {
        long napping = 0;
        while (running) {
            spin(20_000_000);
            napping -= System.nanoTime();
            nap(30_000_000);
            napping += System.nanoTime();
        }
        System.out.println("truth napping " + napping);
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
        System.out.println("truth brief " + napping[0]);
    }
}
