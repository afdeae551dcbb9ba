import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.lang.reflect.Method;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Provokes every event a known number of times. Java 8 source.
 *
 * <p>Prints "ready", starts on a line of input, prints "done", and exits on a second line. Each timed call
 * prints "took NAME NANOSECONDS QUEUED", where QUEUED is the part that it waited for a CPU. Run it with -Xbatch and
 * -XX:CompileCommand=dontinline,Happen::branch.
 */
public final class Happen {
    static volatile long sink;
    static volatile Object escape;

    interface Call { void run() throws Exception; }

    static final class Ledger {}
    static final class Mailbox {}
    static final class Barrier {}

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        mainStat = new File("/proc/thread-self/stat").getCanonicalFile();
        new FileReader(mainStat).close();
        mainSchedule = new RandomAccessFile("/proc/thread-self/schedstat", "r");
        System.out.println("ready");
        in.readLine();
        waits();
        counts();
        initializers();
        compiler();
        unload();
        start("Zoë's thread with a long name 线程", () -> {}).join();
        Thread plain = start("a plain thread with a long name", () -> {});
        plain.join();
        try {
            exhaust();
        } catch (OutOfMemoryError expected) {
            sink++;
        }
        pin();
        System.out.println("truth main.id " + Thread.currentThread().getId());
        System.out.println("truth main.nid " + mainStat.getParentFile().getName());
        System.out.println("truth plain.id " + plain.getId());
        System.out.println("done");
        in.readLine();
    }

    static Thread start(String name, Call call) {
        Thread thread = new Thread(() -> run(call), name);
        thread.start();
        return thread;
    }

    static void run(Call call) {
        try {
            call.run();
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static RandomAccessFile mainSchedule;

    /** Returns how long the main thread has waited for a CPU so far. */
    static long runDelay() throws IOException {
        byte[] line = new byte[128];
        mainSchedule.seek(0);
        return Long.parseLong(new String(line, 0, mainSchedule.read(line)).split(" ")[1]);
    }

    static void timed(String name, Call call) throws IOException {
        long delay = runDelay(), start = System.nanoTime();
        // A wait may include steal time from the run before it, so that run has to begin after the start too.
        java.util.concurrent.locks.LockSupport.parkNanos(100_000);
        run(call);
        long took = System.nanoTime() - start;
        System.out.println("took " + name + " " + took + " " + (runDelay() - delay));
    }

    static void pause(long millis) { run(() -> Thread.sleep(millis)); }

    static void until(Thread thread, Thread.State state) {
        while (thread.getState() != state) pause(1);
    }

    static File mainStat;

    /** A thread's Java state changes a moment before it reaches a hook, but it sleeps only after. */
    static void untilMainSleeps() throws Exception {
        for (; ; pause(1)) {
            try (BufferedReader stat = new BufferedReader(new FileReader(mainStat))) {
                if (stat.readLine().contains(") S ")) return;
            }
        }
    }

    static void waits() throws Exception {
        Thread main = Thread.currentThread();
        Ledger ledger = new Ledger();
        for (int i = 0; i < 3; i++) {
            timed("sleeper", Happen::sleeper);
            timed("parker", Happen::parker);
            timed("waiter", Happen::waiter);
            Thread holder = start("holder", () -> {
                synchronized (ledger) {
                    holding = true;
                    while (!contending || main.getState() != Thread.State.BLOCKED) pause(1);
                    untilMainSleeps();
                    // Up to JDK 23 the waiter tries again after 1, 9, 73 and 585 ms. A wait that ends during a try has no span.
                    pause(120);
                    untilMainSleeps();
                }
            });
            while (!holding) pause(1);
            timed("contender", () -> contender(ledger));
            holder.join();
            holding = contending = false;
        }
        Thread interrupter = start("interrupter", () -> {
            until(main, Thread.State.TIMED_WAITING);
            pause(50);
            main.interrupt();
        });
        interrupted();
        interrupter.join();
    }

    static volatile boolean holding, contending;

    static void sleeper() throws Exception { Thread.sleep(50); }
    static void parker() { LockSupport.parkNanos(new Barrier(), 40_000_000); }

    static void waiter() throws Exception {
        Mailbox mailbox = new Mailbox();
        synchronized (mailbox) { mailbox.wait(30); }
    }

    static void contender(Ledger ledger) {
        contending = true;
        synchronized (ledger) { sink++; }
    }

    static void interrupted() {
        try {
            Thread.sleep(3_600_000);
        } catch (InterruptedException expected) {
            sink++;
        }
    }

    static void counts() {
        Mailbox mailbox = new Mailbox();
        for (int i = 0; i < 100; i++) {
            Thread.yield();
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park();
        }
        // There are enough for the calls to be compiled.
        for (int i = 0; i < 25_000; i++) signal(mailbox);
    }

    static void signal(Mailbox mailbox) {
        synchronized (mailbox) {
            mailbox.notify();
            mailbox.notifyAll();
        }
    }

    static final class Outer {
        static { Inner.touch(); pause(500); }
        static void touch() {}
    }

    static final class Inner {
        static { pause(30); }
        static void touch() {}
    }

    static final class Recursive {
        static { run(() -> Class.forName("Happen$Recursive")); }
        static void touch() {}
    }

    static class Broken {
        static { if (sink >= 0) throw new IllegalStateException(); }
        static void touch() {}
    }

    static final class Heir extends Broken {
        static void inherit() {}
    }

    static final CountDownLatch SHARED_BEGUN = new CountDownLatch(1);
    static volatile boolean sharing;

    static final class Shared {
        static {
            SHARED_BEGUN.countDown();
            while (!sharing) pause(1);
            run(Happen::untilMainSleeps);
            pause(100);
        }
        static void touch() {}
    }

    static void initializers() throws Exception {
        timed("Outer", () -> Outer.touch());
        Recursive.touch();
        for (Call call : new Call[] {() -> Broken.touch(), () -> Broken.touch(), () -> Heir.inherit()}) {
            try {
                call.run();
            } catch (LinkageError expected) {
                sink++;
            }
        }
        Thread first = start("first", () -> Shared.touch());
        SHARED_BEGUN.await();
        sharing = true;
        Shared.touch();
        first.join();
    }

    static int branch(int x) {
        if (x < 0) return String.valueOf(x).length();
        return x + 1;
    }

    static void compiler() {
        for (int i = 0; i < 200_000; i++) sink = branch(i);
        sink = branch(-1);
    }

    public static final class Plugin implements Runnable {
        @Override public void run() {}
    }

    static void unload() throws Exception {
        plugIn();
        for (int i = 0; i < 3; i++) System.gc();
    }

    static void plugIn() throws Exception {
        ByteArrayOutputStream buffer = new ByteArrayOutputStream();
        try (InputStream in = Happen.class.getResourceAsStream("Happen$Plugin.class")) {
            for (int b; (b = in.read()) >= 0; ) buffer.write(b);
        }
        byte[] code = buffer.toByteArray();
        new ClassLoader(null) {
            Class<?> define() { return defineClass("Happen$Plugin", code, 0, code.length); }
        }.define();
    }

    static void exhaust() { escape = new byte[1 << 30]; }

    /** A virtual thread cannot unmount inside an initialiser. */
    static final class Pinning {
        static { pause(70); }
        static void touch() {}
    }

    static void pin() throws Exception {
        Method start;
        try {
            start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        } catch (NoSuchMethodException e) {
            return;
        }
        ((Thread) start.invoke(null, (Runnable) () -> {
            pause(70);
            Pinning.touch();
        })).join();
    }
}
