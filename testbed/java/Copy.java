import java.lang.management.ManagementFactory;

/**
 * Nearly all the time is the array copy in copyOut, and almost none is in afterCopy. The JIT inlines both, and
 * the first debug record after the copy is afterCopy's. The work begins at the first line of input, and
 * lasts for as many seconds of CPU time as the argument says.
 */
public final class Copy {
    static final byte[] FROM = new byte[1 << 18];
    static final byte[] TO = new byte[1 << 18];
    // With -Dchecked=true the JIT cannot prove the length, and its check leaves a record in copyOut.
    static final long MASK = Boolean.getBoolean("checked") ? -1 : 1;
    static volatile boolean running = true;
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        System.in.read();
        Thread work = new Thread(Copy::copy, "work");
        work.setDaemon(true);
        work.start();
        long end = 1_000_000_000L * Long.parseLong(args[0]);
        while (ManagementFactory.getThreadMXBean().getThreadCpuTime(work.getId()) < end) {
            Thread.sleep(100);
        }
    }

    static void copy() {
        while (running) {
            copyOnce();
        }
    }

    static void copyOnce() {
        copyOut(FROM.length - (int) (sink & MASK));
        afterCopy();
    }

    static void copyOut(int length) {
        System.arraycopy(FROM, 0, TO, 0, length);
    }

    static void afterCopy() {
        Thread.holdsLock(TO);
    }
}
