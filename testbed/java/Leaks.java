import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Memory whose holders are known. Each leak ends in arrays of SIZE bytes, which spell a secret. Each line of input
 * leaks more listeners. Java 8 source.
 */
public final class Leaks {
    static final int SIZE = 1000;

    static byte[] payload() {
        byte[] payload = new byte[SIZE];
        for (int i = 0; i < SIZE; i++) payload[i] = (byte) "hunter2".charAt(i % 7);
        return payload;
    }

    public static void main(String[] args) throws Exception {
        onThread("worker", Leaks::fillThreadLocal);
        onThread("batch", Leaks::holdInLocal);
        for (int i = 0; i < 12; i++) onThread("pool-1-exec-".concat(Integer.toString(i)), Leaks::takeNotes);
        listen(3000);
        for (int i = 0; i < 20; i++) PLUGINS.add(new PluginLoader().define("Leaks$Plugin").getConstructor().newInstance());
        ((PluginLoader) PLUGINS.get(0).getClass().getClassLoader()).define("Leaks$Plugin$Own").getConstructor().newInstance();
        for (int i = 0; i < 2000; i++) QUEUE.add(new Job());
        for (int i = 0; i < 1500; i++) INDEX.put(i, new Page());
        tree = new Folder(9);
        parkVirtualThread();
        // After the second, ZGC has forgotten what the first moved, and gives out its old pages as they are.
        System.gc();
        System.gc();
        for (int i = 0; i < 500; i++) SOFT.add(new SoftReference<>(new Cached()));
        for (int i = 0; i < 500; i++) WEAK.add(new WeakReference<>(new Forgotten()));
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        while (in.readLine() != null) {
            listen(1000);
            System.out.println("grown");
        }
    }

    interface Task { void run(CountDownLatch done); }

    static void onThread(String name, Task task) throws InterruptedException {
        CountDownLatch done = new CountDownLatch(1);
        Thread thread = new Thread(() -> task.run(done), name);
        thread.setDaemon(true);
        thread.start();
        done.await();
    }

    static void rest(CountDownLatch done) {
        done.countDown();
        while (!Thread.interrupted()) LockSupport.park();
    }

    // A pooled thread never clears its ThreadLocal.

    static final class Request { final byte[] body = payload(); }

    static final ThreadLocal<List<Request>> SEEN = ThreadLocal.withInitial(ArrayList::new);

    static void fillThreadLocal(CountDownLatch done) {
        for (int i = 0; i < 4000; i++) SEEN.get().add(new Request());
        rest(done);
    }

    // Each thread of a pool keeps a little.

    static final class Note { final byte[] text = payload(); }

    static final ThreadLocal<List<Note>> NOTES = ThreadLocal.withInitial(ArrayList::new);

    static void takeNotes(CountDownLatch done) {
        for (int i = 0; i < 25; i++) NOTES.get().add(new Note());
        rest(done);
    }

    // A closed window stays subscribed, through an inner class.

    static final class Bus { final List<Runnable> listeners = new CopyOnWriteArrayList<>(); }

    static final Bus BUS = new Bus();

    static final class Window {
        final byte[] pixels = payload();

        final class Repaint implements Runnable {
            @Override public void run() { pixels[0]++; }
        }
    }

    static void listen(int windows) {
        for (int i = 0; i < windows; i++) BUS.listeners.add(new Window().new Repaint());
    }

    // One object of each undeployed plugin is kept, and with it its class, its loader and its static fields.

    static final List<Object> PLUGINS = new ArrayList<>();

    public static final class Plugin {
        static final byte[][] TABLES = new byte[100][SIZE];

        /** Only one of the loaders defines this. */
        public static final class Own {
            static final Object[] CACHE = new Object[600];

            static {
                for (int i = 0; i < CACHE.length; i++) CACHE[i] = new byte[SIZE];
            }
        }
    }

    static final class PluginLoader extends ClassLoader {
        PluginLoader() { super(null); }

        Class<?> define(String name) throws Exception {
            ByteArrayOutputStream code = new ByteArrayOutputStream();
            try (InputStream in = Leaks.class.getResourceAsStream(name.concat(".class"))) {
                for (int b; (b = in.read()) >= 0; ) code.write(b);
            }
            return defineClass(name, code.toByteArray(), 0, code.size());
        }
    }

    // Nodes that are linked in a row, in a tree, and through lists.

    static final class Job { final byte[] input = payload(); }
    static final class Page { final byte[] text = payload(); }

    static final List<Job> QUEUE = new LinkedList<>();
    static final Map<Integer, Page> INDEX = new TreeMap<>();
    static Folder tree;

    static final class Loop { final Loop next = this; }

    static final Loop LOOP = new Loop();

    static final class Folder {
        final byte[] icon = payload();
        final List<Folder> children = new ArrayList<>();

        Folder(int depth) {
            for (int i = 0; i < 2 && depth > 0; i++) children.add(new Folder(depth - 1));
        }
    }

    // Soft references hold, and weak ones do not.

    static final class Cached { final byte[] value = payload(); }
    static final class Forgotten { final byte[] value = payload(); }

    static final List<Object> SOFT = new ArrayList<>(), WEAK = new ArrayList<>();

    // Only a frame holds these.

    static final class Row { final byte[] cells = payload(); }
    static final class Draft { final byte[] text = payload(); }

    static volatile Object escape;

    static void holdInLocal(CountDownLatch done) {
        Row[] rows = new Row[700];
        for (int i = 0; i < rows.length; i++) rows[i] = new Row();
        rest(done);
        escape = rows;
    }

    static void parkVirtualThread() throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        Runnable task = () -> {
            Draft[] drafts = new Draft[300];
            for (int i = 0; i < drafts.length; i++) drafts[i] = new Draft();
            rest(done);
            escape = drafts;
        };
        try {
            Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
            done.await();
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        } catch (NoSuchMethodException beforeJava21) {
            // There are none.
        }
    }
}
