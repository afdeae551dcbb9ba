import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * The stacks of virtual threads, from Java 21. "thawed" descends 50 frames and spins. "frozen" sleeps at the bottom
 * first, so that most of its frames stay in the heap. "yielding" never stays mounted for long. "moving" has many
 * threads, whose frames a GC keeps moving. "brief" starts a thread for each small task.
 */
public final class Virtual {
    static volatile long sink;
    static volatile Object escape;

    public static void main(String[] args) throws Exception {
        if (args[0].equals("moving")) moving();
        if (args[0].equals("brief")) brief();
        Thread thread = Thread.ofVirtual().name("work").start(() -> descend(50, args[0]));
        System.out.println("truth id " + thread.threadId());
        System.out.println("ready");
        thread.join();
    }

    static void descend(int depth, String mode) {
        if (depth > 1) {
            descend(depth - 1, mode);
            return;
        }
        if (mode.equals("frozen")) LockSupport.parkNanos(10_000_000);
        while (true) {
            for (int i = 0; i < 100; i++) sink++;
            if (mode.equals("yielding")) Thread.yield();
        }
    }

    // moving: the thread work-N is in bottom, under N calls of ping and pong in turn. It unmounts at any depth.

    static void moving() throws Exception {
        for (int depth = 20; depth <= 200; depth += 12) {
            int calls = depth;
            Thread.ofVirtual().name("work-" + depth).start(() -> {
                while (true) ping(calls);
            });
        }
        System.out.println("ready");
        while (true) {
            Thread.sleep(100);
            System.gc();
        }
    }

    static void ping(int calls) {
        if (ThreadLocalRandom.current().nextInt(100) == 0) Thread.yield();
        pong(calls - 1, 1, 2, 3, 4, 5, 6, 7, 8);
    }

    // Some of its arguments are passed on the stack, where they belong to two frames.
    static void pong(int calls, long a, long b, long c, long d, long e, long f, long g, long h) {
        if (calls > 1) ping(calls - 1);
        else bottom();
        sink += a + b + c + d + e + f + g + h;
    }

    static void bottom() {
        Thread.yield();
        for (int i = 0; i < 200; i++) escape = new byte[500];
        synchronized (Virtual.class) {
            for (int i = 0; i < 1000; i++) sink++;
            // From Java 24 this unmounts the thread, and so do the others' waits for the monitor.
            if (Runtime.version().feature() >= 24) Thread.yield();
        }
    }

    static void brief() throws Exception {
        System.out.println("ready");
        Thread.Builder builder = Thread.ofVirtual().name("work-", 0);
        Semaphore room = new Semaphore(100);
        while (true) {
            room.acquire();
            builder.start(() -> {
                for (int i = 0; i < 1000; i++) sink++;
                room.release();
            });
        }
    }
}
