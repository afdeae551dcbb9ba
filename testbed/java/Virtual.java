/**
 * Virtual threads, from Java 21. "thawed" descends 50 frames and spins. "frozen" sleeps at the bottom
 * first, so that most of its frames stay in the heap. "yielding" never stays mounted for long.
 */
public final class Virtual {
    static volatile long sink;

    public static void main(String[] args) throws Exception {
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
        if (mode.equals("frozen")) java.util.concurrent.locks.LockSupport.parkNanos(10_000_000);
        while (true) {
            for (int i = 0; i < 100; i++) sink++;
            if (mode.equals("yielding")) Thread.yield();
        }
    }
}
