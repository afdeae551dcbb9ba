/** After a line of input, makes exceptions in each of the ways that HotSpot has. Java 8 source. */
public final class Throws {
    static final int EACH = 200;
    static final RuntimeException REUSED = new UnsupportedOperationException();
    static int[] none;
    static int sink;

    static final class Traceless extends RuntimeException {
        Traceless() {
            super(null, null, false, false);
        }
    }

    public static void main(String[] args) throws Exception {
        Thread work = new Thread(Throws::work, "work");
        new Traceless();
        System.out.println("ready");
        System.in.read();
        work.start();
        work.join();
        System.out.println("done");
        System.in.read();
    }

    static void work() {
        for (int i = 0; i < 5 * EACH; i++) {
            try {
                switch (i % 5) {
                    case 0: explicit(); break;
                    case 1: implicit(); break;
                    case 2: throw new Traceless();
                    case 3: throw REUSED;
                    default: neverThrown();
                }
            } catch (RuntimeException ignored) {
                sink++;
            }
        }
    }

    static void explicit() { throw new IllegalStateException("secret"); }
    static void implicit() { sink = none.length; }
    static void neverThrown() { sink = new Error().hashCode(); }
}
