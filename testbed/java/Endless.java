import java.util.concurrent.ThreadLocalRandom;

/** Usage: {@code java Endless THREADS}. Its threads spin at the end of random chains of calls, so no two samples are alike. */
public final class Endless {
    static volatile long sink;

    static long left(long turns) { return turns <= 1 ? spin() : (turns & 1) == 0 ? left(turns >>> 1) + 1 : right(turns >>> 1) + 2; }

    static long right(long turns) { return turns <= 1 ? spin() : (turns & 1) == 0 ? left(turns >>> 1) + 3 : right(turns >>> 1) + 4; }

    static long spin() {
        long x = sink;
        for (int i = 0; i < 2000; i++) x = x * 31 + (x >>> 3);
        return x;
    }

    public static void main(String[] args) {
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            new Thread(() -> { while (true) sink = left(ThreadLocalRandom.current().nextLong(1L << 31, 1L << 32)); }, "work" + i).start();
        }
        System.out.println("ready");
    }
}
