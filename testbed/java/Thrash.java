/**
 * A JVM that does little but full GCs, without ever running out of memory. Java 8 source.
 *
 * <p>Usage: {@code java Thrash NODES}. It keeps so many nodes, each with an array, and replaces a few between two
 * collections, so that each has objects to move.
 */
public final class Thrash {
    static final class Node {
        final long[] payload = new long[6];
    }

    static Node[] kept;

    public static void main(String[] args) {
        kept = new Node[Integer.parseInt(args[0])];
        for (int i = 0; i < kept.length; i++) {
            kept[i] = new Node();
        }
        System.gc();
        System.out.println("ready");
        for (int round = 0; ; round++) {
            for (int i = 0; i < 20; i++) {
                kept[(int) ((round * 20L + i) * 7919 % kept.length)] = new Node();
            }
            System.gc();
        }
    }
}
