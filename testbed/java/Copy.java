/**
 * Nearly all the time is the array copy in copyOut, and almost none is in afterCopy. The JIT inlines both, and
 * the first debug record after the copy is afterCopy's. The work begins at the first line of input.
 */
public final class Copy {
    static final byte[] FROM = new byte[1 << 18];
    static final byte[] TO = new byte[1 << 18];
    static volatile boolean running = true;
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        System.in.read();
        Thread work = new Thread(Copy::copy, "work");
        work.setDaemon(true);
        work.start();
        Thread.sleep(1000L * Long.parseLong(args[0]));
    }

    static void copy() {
        while (running) {
            copyOnce();
        }
    }

    static void copyOnce() {
        copyOut(FROM.length - (int) (sink & 1));
        afterCopy();
    }

    static void copyOut(int length) {
        System.arraycopy(FROM, 0, TO, 0, length);
    }

    static void afterCopy() {
        Thread.holdsLock(TO);
    }
}
