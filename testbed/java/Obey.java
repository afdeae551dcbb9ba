import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Field;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Does what each line of its input says, on a thread named "work", and costs nothing in between. Java 8 source.
 *
 * <p>A line is {@code TAG COMMAND N}, and the answer {@code TAG VALUE}.
 */
public final class Obey {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final List<Object> KEPT = new ArrayList<>();
    static volatile long sink;
    static volatile Object escape;
    static volatile Thread turn;

    public static void main(String[] args) {
        new Thread(Obey::serve, "work").start();
    }

    static void serve() {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        try {
            for (String line; (line = input.readLine()) != null; ) {
                String[] words = line.split(" ");
                System.out.println(words[0] + " " + obey(words[1], Integer.parseInt(words[2])));
            }
        } catch (Exception e) {
            e.printStackTrace();
        }
        System.exit(1);
    }

    static long obey(String command, int n) throws Exception {
        switch (command) {
            case "alpha": alpha(n); break;
            case "beta": beta(n); break;
            case "collect": return collect(n);
            case "allocate": for (int i = 0; i < n * 1024; i++) escape = new byte[1008]; break;
            case "contend": contend(n); break;
            case "threads": for (int i = 0; i < n; i++) start(Obey::rest, "idle"); break;
            case "map": map(n); break;
            case "handoff": handOff(); break;
            case "reserve": return reserve(n);
            case "exit": System.exit(n); break;
            default: throw new IllegalArgumentException(command);
        }
        return 0;
    }

    static void alpha(int millis) { burn(millis); }
    static void beta(int millis) { burn(millis); }

    static void burn(int millis) {
        long end = THREADS.getCurrentThreadCpuTime() + millis * 1_000_000L;
        while (THREADS.getCurrentThreadCpuTime() < end) {
            long x = sink;
            for (int i = 0; i < 20_000; i++) x = x * 31 + (x >>> 7) + i;
            sink = x;
        }
    }

    /** Returns how many collections the JVM counted meanwhile. */
    static long collect(int times) {
        long before = collections();
        for (int i = 0; i < times; i++) System.gc();
        return collections() - before;
    }

    static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean gc : ManagementFactory.getGarbageCollectorMXBeans()) count += gc.getCollectionCount();
        return count;
    }

    static void contend(int millis) throws InterruptedException {
        Thread rival;
        synchronized (KEPT) {
            rival = start(Obey::enter, "rival");
            while (rival.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            Thread.sleep(millis);
        }
        rival.join();
    }

    static void enter() { synchronized (KEPT) { sink++; } }
    static void rest() { while (true) LockSupport.park(); }

    static Thread start(Runnable work, String name) {
        Thread thread = new Thread(null, work, name, 256 << 10);
        thread.start();
        return thread;
    }

    static void map(int times) throws Exception {
        Path file = Files.write(java.nio.file.Paths.get("mapped"), new byte[1]);
        try (FileChannel channel = FileChannel.open(file)) {
            for (int i = 0; i < times; i++) KEPT.add(channel.map(FileChannel.MapMode.READ_ONLY, 0, 1));
        }
    }

    /** Two threads take turns by park and unpark, as fast as they can and for ever. */
    static void handOff() {
        Thread[] pair = new Thread[2];
        for (int i = 0; i < 2; i++) {
            int other = 1 - i;
            pair[i] = new Thread(() -> takeTurns(pair[other]), "handoff");
        }
        turn = pair[0];
        pair[1].start();
        pair[0].start();
    }

    static void takeTurns(Thread other) {
        while (true) {
            while (turn != Thread.currentThread()) LockSupport.park();
            turn = other;
            LockSupport.unpark(other);
        }
    }

    /** Returns the address of native memory that the JVM will never touch. */
    static long reserve(int bytes) throws Exception {
        Class<?> unsafe = Class.forName("sun.misc.Unsafe");
        Field instance = unsafe.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        return (Long) unsafe.getMethod("allocateMemory", long.class).invoke(instance.get(null), bytes);
    }
}
