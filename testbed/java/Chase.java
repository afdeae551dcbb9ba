/**
 * Nearly all the time is a cache miss, the last instruction of miss. The first instruction of mix comes next.
 */
public final class Chase {
    static final int[] NEXT = new int[1 << 24];
    static volatile long sink;

    public static void main(String[] args) {
        for (int i = 0; i < NEXT.length; i++) {
            NEXT[i] = (i * 1664525 + 1013904223) & (NEXT.length - 1);
        }
        new Thread(() -> {
            for (int at = 0; ; sink = at) {
                at = chase(at);
            }
        }, "work").start();
        System.out.println("ready");
    }

    static int chase(int at) {
        for (int i = 0; i < 100; i++) {
            at = mix(miss(at));
        }
        return at;
    }

    static int miss(int at) {
        return NEXT[at];
    }

    static int mix(int at) {
        return (at * 5) & (NEXT.length - 1);
    }
}
