import java.nio.file.Files;
import java.nio.file.Paths;

/** Renames one thread for each task. The names differ only past the 15 bytes that the kernel keeps. */
public final class Renamed {
    static final boolean ALLOCATES = !Boolean.getBoolean("noGarbage");
    static volatile Object sink;

    static void orders() { spin(); }
    static void users() { spin(); }

    static void spin() {
        for (long end = System.nanoTime() + 2_000_000; System.nanoTime() < end; ) {
            sink = ALLOCATES ? new byte[16] : null;
        }
    }

    static void work() throws Exception {
        Thread self = Thread.currentThread();
        System.out.println("truth id " + self.getId());
        System.out.println("truth nid " + Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName());
        System.out.println("ready");
        while (true) {
            self.setName(new String("work on a task for orders".toCharArray()));
            orders();
            self.setName(new String("work on a task for \u00fcsers \ud83d\ude00".toCharArray()));
            users();
        }
    }

    public static void main(String[] args) {
        new Thread(() -> {
            try {
                work();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, "work on a task for orders").start();
    }
}
