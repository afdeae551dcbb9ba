/** Threads with awkward names, parked until the program is killed. */
public final class Names {
    static final String[] THREADS = {
        "a name that is much longer than fifteen bytes", "caf\u00e9", "\ud83d\ude00 <script>;../\u0000end",
    };

    public static void main(String[] args) throws Exception {
        for (String name : THREADS) new Thread(Names::rest, name).start();
        System.out.println("truth vm " + System.getProperty("java.vm.name") + "|"
                + System.getProperty("java.vm.version") + "|" + System.getProperty("java.runtime.version"));
        System.out.println("ready");
    }

    static void rest() {
        while (true) java.util.concurrent.locks.LockSupport.park();
    }
}
