import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Class initialisers that wait, from Java 21. In "nested", one ends inside another that never does. In "pinned",
 * a virtual thread waits for a lock inside one, which pins it on every JDK. Each starts at a line of input.
 */
public final class Unfinished {
    static final ReentrantLock LOCK = new ReentrantLock(true);

    static final class Inner {
        static { System.out.println("inner"); }
        static void touch() {}
    }

    static final class Outer {
        static {
            Inner.touch();
            System.out.println("done");
            for (boolean ever = true; ever; ) LockSupport.park();
        }
        static void touch() {}
    }

    static final class Pinning {
        static { LOCK.lock(); }
        static void touch() {}
    }

    // After the sleep, all but the last of these frames are frozen.
    static void thaw(int depth) {
        if (depth > 1) {
            thaw(depth - 1);
            return;
        }
        LockSupport.parkNanos(10_000_000);
        Pinning.touch();
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        System.in.read();
        if (args[0].equals("nested")) Outer.touch();
        LOCK.lock();
        Thread waiter = Thread.ofVirtual().name("waiter").start(() -> thaw(300));
        while (LockSupport.getBlocker(waiter) == null || waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        Thread.sleep(200);
        LOCK.unlock();
        waiter.join();
        System.out.println("done");
        System.in.read();
    }
}
