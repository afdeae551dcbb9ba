import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * A heap that a test shapes, one command a line: "ID COMMAND [N]". Prints "done ID." and the name
 * of the collector that ran, if one did, after each. Java 8 source.
 */
public final class Heaps {
    static final class Node { Node next; long value; }
    static final class Slab {}

    static Node head;
    static final List<Object> KEPT = new ArrayList<>();
    static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();
    static volatile Object escape;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            long[] before = counts();
            run(words[1], words.length > 2 ? Integer.parseInt(words[2]) : 0);
            long[] after = counts();
            String collector = "";
            for (int i = 0; i < after.length; i++) {
                // Parallel may run a young collection before a full one.
                if (after[i] != before[i] && !collector.equals("PS MarkSweep")) collector = COLLECTORS.get(i).getName();
            }
            System.out.println("done ".concat(words[0]).concat(". ").concat(collector));
        }
    }

    static long[] counts() {
        long[] counts = new long[COLLECTORS.size()];
        for (int i = 0; i < counts.length; i++) counts[i] = COLLECTORS.get(i).getCollectionCount();
        return counts;
    }

    static void run(String command, int n) throws Exception {
        switch (command) {
            case "keep": keep(n); break;
            case "thin": thin(n); break;
            case "slab": KEPT.add(new Slab[n]); break;
            case "litter": for (int i = 0; i < n; i++) escape = new Node(); escape = null; break;
            case "young": young(); break;
            case "full": System.gc(); break;
            case "park": park(n); break;
            default: throw new IllegalArgumentException(command);
        }
    }

    /** Adds N live nodes. */
    static void keep(int n) {
        for (int i = 0; i < n; i++) {
            Node node = new Node();
            node.next = head;
            head = node;
        }
    }

    /** Drops every Nth node. */
    static void thin(int n) {
        int place = 1;
        for (Node node = head; node != null && node.next != null; node = node.next) {
            if (++place % n == 0) {
                node.next = node.next.next;
                place++;
            }
        }
    }

    /** Allocates until there has been a GC. */
    static void young() {
        for (long[] before = counts(); java.util.Arrays.equals(before, counts()); ) escape = new byte[8192];
    }

    /** Parks N virtual threads at different depths. */
    static void park(int n) throws Exception {
        CountDownLatch started = new CountDownLatch(n);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < n; i++) {
            int depth = i;
            Runnable task = () -> descend(depth, started);
            threads.add((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task));
        }
        started.await();
        for (Thread thread : threads) {
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        }
        KEPT.add(threads);
    }

    static void descend(int depth, CountDownLatch started) {
        if (depth > 0) descend(depth - 1, started);
        started.countDown();
        while (true) LockSupport.park();
    }
}
