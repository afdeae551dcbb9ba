/** Gives all four signals several times a second, and leaves most of a processor free. */
public final class Busy {
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        while (true) {
            work();
            Thread thread = new Thread(System::gc, "tidy");
            thread.start();
            thread.join();
            Thread.sleep(50);
        }
    }

    static void work() {
        for (int i = 0; i < 10_000_000; i++) sink += i;
    }
}
