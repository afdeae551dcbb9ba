import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.LinkedList;
import java.util.Queue;
import java.util.concurrent.LinkedBlockingQueue;

/** Two queues of a steady length, which move on at each line of input: {@code TAG turn} or {@code TAG full}. Java 8 source. */
public final class Queues {
    static final int LENGTH = 30_000, TURN = 40;

    static final class Item { final byte[] body = new byte[200]; }

    static final Queue<Item> LIST = new LinkedList<>(), BLOCKING = new LinkedBlockingQueue<>();

    static void add() {
        LIST.add(new Item());
        BLOCKING.add(new Item());
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < LENGTH; i++) add();
        System.gc();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        int turns = 0;
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            for (int i = 0; i < TURN; i++) {
                add();
                LIST.remove();
                BLOCKING.remove();
            }
            if (words[1].equals("full") && ++turns % 100 == 0) System.gc();
            System.out.println("done ".concat(words[0]).concat("."));
        }
    }
}
