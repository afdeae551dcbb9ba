/**
 * A thread that sleeps under monitors of every sort, which nobody else wants. Java 8 source.
 *
 * <p>Usage: {@code java Held ROUNDS [virtual]}. The thread "holder" first runs the same methods so often without
 * sleeping, which with -Xbatch gets them compiled and inlined. Prints "ready" when it sleeps.
 */
public final class Held {
    static final class Ledger {}
    static final class Account {
        synchronized void post(Object ledger, int left) throws InterruptedException { inner(ledger, left); }
    }
    static final class Drawer { long coins = 1; }
    static final class Safe {}

    static final Safe SAFE = new Safe();
    static volatile Object published;
    static volatile long sink;
    static volatile boolean staying;

    public static void main(String[] args) throws Exception {
        Runnable work = () -> {
            try {
                for (int left = Integer.parseInt(args[0]); ; left--) outer(left);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        };
        Thread holder = args.length > 1 ? (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work) : new Thread(work);
        holder.setName("holder");
        if (args.length == 1) holder.start();
        for (int seen = 0; seen < 5; Thread.sleep(2)) seen = staying && holder.getState() == Thread.State.TIMED_WAITING ? seen + 1 : 0;
        System.gc(); // The objects move while the thread sleeps.
        System.out.println("ready");
        System.in.read();
        Runtime.getRuntime().halt(0);
    }

    static synchronized void outer(int left) throws InterruptedException {
        Ledger ledger = new Ledger();
        Account account = new Account();
        published = ledger;
        published = account;
        synchronized (ledger) {
            synchronized (SAFE) { account.post(ledger, left); }
        }
    }

    // C2 removes the drawer, and may remove the second locking of the ledger.
    static void inner(Object ledger, int left) throws InterruptedException {
        Drawer drawer = new Drawer();
        synchronized (drawer) {
            synchronized (ledger) { rest(left); }
            sink = drawer.coins;
        }
    }

    // A flag must keep this interpreted, so that its first sleep deoptimises nothing.
    static void rest(int left) throws InterruptedException {
        if (staying = left == 0) Thread.sleep(1L << 40);
    }
}
