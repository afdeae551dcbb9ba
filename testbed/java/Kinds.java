import java.util.function.IntConsumer;

/** Work that shows in its stack which kind of request it is for, whatever the tracer. Java 8 source. */
public final class Kinds implements IntConsumer {
    static final Runnable[] KINDS = {
        Kinds::kind0, Kinds::kind1, Kinds::kind2, Kinds::kind3, Kinds::kind4, Kinds::kind5, Kinds::kind6, Kinds::kind7,
    };
    static final Object[] LIVE = new Object[1 << 12];
    static volatile Object sink;

    /** Runs {@code kindN}, for some milliseconds. */
    @Override
    public void accept(int kind) {
        KINDS[kind].run();
    }

    static void kind0() { churn(); }
    static void kind1() { churn(); }
    static void kind2() { churn(); }
    static void kind3() { churn(); }
    static void kind4() { churn(); }
    static void kind5() { churn(); }
    static void kind6() { churn(); }
    static void kind7() { churn(); }

    /** Garbage with some survivors among it keeps a collector moving objects. */
    static void churn() {
        long x = System.nanoTime() | 1;
        for (int i = 0; i < 40_000; i++) {
            for (int j = 0; j < 100; j++) x = x * 31 + (x >>> 7);
            Object garbage = new long[30];
            sink = garbage;
            if (i % 64 == 0) LIVE[(int) (x >>> 20) & (LIVE.length - 1)] = garbage;
        }
    }
}
