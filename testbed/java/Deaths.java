import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;

/**
 * Ways in which a JVM ends, or comes close to it. Java 8 source.
 *
 * <p>Prints "ready", and obeys lines on its input: "exit CODE", "crash", "leak MEBIBYTES SECONDS", which keeps that
 * much at an even pace and then prints "filled", and "churn", which only makes garbage.
 */
public final class Deaths {
    static final List<byte[]> SESSIONS = new ArrayList<>();
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        Scanner input = new Scanner(System.in);
        while (input.hasNext()) {
            switch (input.next()) {
                case "exit": System.exit(input.nextInt()); break;
                case "crash": start("work-crash", Deaths::writeToNull); break;
                case "leak": leak(input.nextInt(), input.nextInt()); break;
                case "churn": start("work-churn", Deaths::churn); break;
                default: throw new IllegalArgumentException("unknown command");
            }
        }
    }

    interface Work {
        void run() throws Exception;
    }

    static void start(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception e) {
                e.printStackTrace();
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void writeToNull() throws Exception {
        Class<?> unsafe = Class.forName("sun.misc.Unsafe");
        Field instance = unsafe.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Method putInt = unsafe.getMethod("putInt", long.class, int.class);
        putInt.invoke(instance.get(null), 0L, 1);
    }

    static void leak(long mebibytes, int seconds) {
        int size = 4000;
        int steps = 20 * seconds;
        long perStep = (mebibytes << 20) / size / steps;
        start("work-leak", () -> {
            for (int step = 0; step < steps; step++) {
                for (int i = 0; i < perStep; i++) {
                    logIn(size);
                }
                Thread.sleep(50);
            }
            System.out.println("filled");
        });
    }

    // Most of what it allocates is garbage, so that collections come often.
    static void logIn(int size) {
        for (int i = 0; i < 8; i++) {
            garbage = new byte[size];
        }
        SESSIONS.add(new byte[size]);
    }

    static void churn() throws InterruptedException {
        while (true) {
            for (int i = 0; i < 200; i++) {
                garbage = new byte[4000];
            }
            Thread.sleep(20);
        }
    }
}
