import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.SplittableRandom;

/**
 * Allocation whose bytes divide in a known way. Java 8 source.
 *
 * <p>Each input line, "MODE MEGABYTES", runs on a new thread named after the mode. It prints "truth MODE
 * BYTES" from the JVM's own count, and "truth MODE.arrays BYTES" for the part that is in byte arrays.
 * The mode "known" is Known's alloc, which thus starts after an observer has attached.
 */
public final class Allocs {
    static final class Small { long a; int b; }

    static final int ARRAY_HEADER = 16, SMALL = 24, MEGABYTE = 1 << 20;
    static volatile Object escape;
    static final Object[] RECENT = new Object[16];

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        allocated(Thread.currentThread());
        System.out.println("ready");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            String mode = words[0];
            long bytes = Long.parseLong(words[1]) * MEGABYTE;
            Thread thread = new Thread(mode.equals("known") ? () -> Known.run("alloc", 0) : () -> run(mode, bytes), mode);
            thread.start();
            if (mode.equals("known")) {
                while (allocated(thread) < bytes) Thread.sleep(10);
                Known.running = false;
            }
            thread.join();
        }
    }

    static long allocated(Thread thread) {
        return ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean()).getThreadAllocatedBytes(thread.getId());
    }

    static void run(String mode, long bytes) {
        long arrays;
        switch (mode) {
            case "scattered": arrays = scattered(bytes); break;
            case "huge": arrays = mix(4 * MEGABYTE, bytes); break;
            case "medium": arrays = mix(100_000, bytes); break;
            case "little": arrays = mix(4_000, bytes); break;
            default: throw new IllegalArgumentException(mode);
        }
        long total = allocated(Thread.currentThread());
        System.out.println("truth " + mode + ".arrays " + arrays);
        System.out.println("truth " + mode + " " + total);
    }

    /** Hardly any two of these arrays have the same stack. */
    static long scattered(long bytes) {
        SplittableRandom random = new SplittableRandom(1);
        for (long done = 0; done < bytes; done += 4096) fork(random.nextInt(1 << 20) | 1 << 20);
        return bytes;
    }

    static void fork(int path) {
        if (path == 1) array(4096);
        else if (path % 2 == 0) fork(path / 2);
        else fork(path / 2);
    }

    /** Three quarters of the bytes are in arrays of one size, and the rest in 24-byte objects. */
    static long mix(int size, long bytes) {
        SplittableRandom random = new SplittableRandom(1);
        long arrays = 0;
        for (; arrays < bytes / 4 * 3; arrays += size) {
            array(size);
            objects(random.nextInt(2 * size / 3 / SMALL + 1));
        }
        return arrays;
    }

    static void array(int size) { escape = new byte[size - ARRAY_HEADER]; }

    static void objects(int count) {
        for (int i = 0; i < count; i++) RECENT[i & 15] = new Small();
    }
}
