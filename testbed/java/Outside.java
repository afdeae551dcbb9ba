import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Takes known amounts of memory outside the heap, as each line of its input says. Java 8 source.
 *
 * <p>A line is {@code TAG COMMAND N}, and the answer {@code TAG 0}. N is in MiB, or a number of threads or GCs.
 */
public final class Outside {
    static final int MIB = 1 << 20;
    static final List<Object> KEPT = new ArrayList<>();
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        // This fills the collector's tables.
        for (int i = 0; i < 200_000; i++) KEPT.add(new int[16]);
        System.gc();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            obey(words[1], Integer.parseInt(words[2]));
            System.out.println(words[0].concat(" 0"));
        }
    }

    static void obey(String command, int n) throws Exception {
        switch (command) {
            case "direct": for (int i = 0; i < n; i++) KEPT.add(ByteBuffer.allocateDirect(MIB)); break;
            case "large": for (int i = 0; i < n; i++) malloc(MIB); break;
            case "small": for (int i = 0; i < n * 64; i++) malloc(MIB / 64); break;
            case "map": map(4 * n * MIB, n * MIB); break;
            case "sparse": for (int i = 0; i < n; i++) map(1024 * MIB, MIB); break;
            case "collect": for (int i = 0; i < n; i++) System.gc(); break;
            case "threads": threads(n); break;
            default: throw new IllegalArgumentException(command);
        }
    }

    static void malloc(long bytes) throws Exception {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field field = type.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Object unsafe = field.get(null), address = type.getMethod("allocateMemory", long.class).invoke(unsafe, bytes);
        type.getMethod("setMemory", long.class, long.class, byte.class).invoke(unsafe, address, bytes, (byte) 1);
    }

    static void map(int size, int touched) throws Exception {
        try (RandomAccessFile file = new RandomAccessFile("mapped".concat(Integer.toString(KEPT.size())), "rw")) {
            ByteBuffer buffer = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, size);
            for (int at = 0; at < touched; at += 4096) buffer.put(at, (byte) 1);
            KEPT.add(buffer);
        }
    }

    static void threads(int count) throws Exception {
        CountDownLatch deep = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> descend(3000, deep));
            thread.setDaemon(true);
            thread.start();
        }
        deep.await();
    }

    static void descend(int depth, CountDownLatch deep) {
        if (depth > 0) descend(depth - 1, deep);
        deep.countDown();
        while (true) LockSupport.park();
    }
}
