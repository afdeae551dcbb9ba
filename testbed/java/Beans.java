import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.lang.management.*;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.*;
import java.util.concurrent.locks.LockSupport;

/**
 * Has threads in every state, and answers each line of input with what its MXBeans say, as one line
 * of JSON. "churn" moves objects and reuses their memory instead, and "burn" uses 300 ms of CPU.
 * The argument is a number of extra idle threads.
 */
public class Beans {
    static final Object lock = new Object();
    static final List<Object> kept = new ArrayList<>();
    static volatile Object sink;
    static final com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();

    interface Task {
        void run() throws Exception;
    }

    static Thread start(String name, boolean daemon, Thread.State until, Task task) throws Exception {
        Thread thread = new Thread(null, () -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name, 256 << 10);
        thread.setDaemon(daemon);
        thread.setPriority(daemon ? 3 : 7);
        thread.start();
        while (thread.getState() != until) Thread.yield();
        return thread;
    }

    static void park() {
        while (true) LockSupport.park();
    }

    static void allocate(int kilobytes) {
        for (int i = 0; i < kilobytes; i++) sink = new byte[1008];
    }

    static void loadAndForget() throws Exception {
        URL home = Beans.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {home}, null)) {
            loader.loadClass("Beans$Task");
        }
    }

    public static void main(String[] args) throws Exception {
        start("holder", true, Thread.State.TIMED_WAITING, () -> {
            synchronized (lock) {
                Thread.sleep(Long.MAX_VALUE);
            }
        });
        start("blocked", false, Thread.State.BLOCKED, () -> {
            synchronized (lock) {
                sink = lock;
            }
        });
        start("Service Thread", true, Thread.State.WAITING, Beans::park);
        start("ended", false, Thread.State.TERMINATED, () -> allocate(20_000)).join();
        for (int i = 0; i < Integer.parseInt(args[0]); i++) start("idle-" + i, true, Thread.State.WAITING, () -> {
            allocate(1);
            park();
        });
        for (int i = 0; i < 2000; i++) kept.add(new byte[1008]);
        for (int i = 1; i <= 3; i++) kept.add(ByteBuffer.allocateDirect(1000 * i));
        try (RandomAccessFile file = new RandomAccessFile("/bin/sh", "r")) {
            // This one starts inside a page, so it uses more than its capacity.
            kept.add(file.getChannel().map(FileChannel.MapMode.READ_ONLY, 100, 5000));
        }
        loadAndForget();
        report();
        System.gc();
        start("large", false, Thread.State.WAITING, () -> {
            allocate(30_000);
            park();
        });
        // All that this one allocates is still in its open TLAB.
        start("small", false, Thread.State.WAITING, () -> {
            allocate(3);
            park();
        });
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            if (line.equals("churn")) {
                System.gc();
                allocate(60_000);
                System.out.println("churned");
            } else if (line.equals("burn")) {
                for (long end = threads.getCurrentThreadCpuTime() + 300_000_000; threads.getCurrentThreadCpuTime() < end; ) sink = line;
            } else {
                System.out.println(line.concat(" ").concat(report()));
            }
        }
        System.exit(0);
    }

    static String report() {
        List<String> pools = new ArrayList<>(), live = new ArrayList<>(), buffers = new ArrayList<>();
        for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
            buffers.add(String.format("{'Name':%s,'Count':%d,'Used':%d,'Capacity':%d}", quote(pool.getName()), pool.getCount(),
                pool.getMemoryUsed(), pool.getTotalCapacity()));
        }
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            MemoryUsage now = pool.getUsage(), afterGC = pool.getCollectionUsage();
            pools.add(String.format("{'Name':%s,'Heap':%b,'Used':%d,'Committed':%d,'Limit':%s,'UsedAfterGC':%s}", quote(pool.getName()),
                pool.getType() == MemoryType.HEAP, now.getUsed(), now.getCommitted(), now.getMax() < 0 ? null : now.getMax(),
                afterGC == null ? null : afterGC.getUsed()));
        }
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            live.add(String.format("{'Name':%s,'ID':%d,'Daemon':%b,'Priority':%d,'State':'%s','Allocated':%d}", quote(thread.getName()), thread.getId(),
                thread.isDaemon(), thread.getPriority(), thread.getState().name().toLowerCase(Locale.ROOT), threads.getThreadAllocatedBytes(thread.getId())));
        }
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        com.sun.management.UnixOperatingSystemMXBean system = (com.sun.management.UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        return String.format("{'Buffers':%s,'Files':{'Count':%d,'Limit':%d},".concat(
            "'Pools':%s,'Threads':%s,'ThreadCount':%d,'Loaded':%d,'Unloaded':%d,'JITMillis':%d,'CPUNanos':%d,'Processors':%d,'Allocated':%d}"),
            buffers, system.getOpenFileDescriptorCount(), system.getMaxFileDescriptorCount(),
            pools, live, threads.getThreadCount(), classes.getTotalLoadedClassCount(), classes.getUnloadedClassCount(),
            ManagementFactory.getCompilationMXBean().getTotalCompilationTime(), system.getProcessCpuTime(),
            Runtime.getRuntime().availableProcessors(), totalAllocated()).replace('\'', '"');
    }

    static String quote(String text) {
        return "'".concat(text.replace("'", "\\u0027")).concat("'");
    }

    /** Returns -1 where the JDK lacks the method. That of 8u472 adds the caller's bytes once for each thread. */
    static long totalAllocated() {
        if (System.getProperty("java.version").startsWith("1.8")) return -1;
        try {
            return (Long) com.sun.management.ThreadMXBean.class.getMethod("getTotalThreadAllocatedBytes").invoke(threads);
        } catch (ReflectiveOperationException e) {
            return -1;
        }
    }
}
