/** A thread waits on a monitor. Any input notifies it, and keeps the monitor. Java 8 source. */
public final class Notified {
    public static void main(String[] args) throws Exception {
        Object lock = new Object();
        Thread waiter = new Thread(() -> {
            synchronized (lock) {
                try {
                    lock.wait();
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            }
        }, "waiter");
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println("ready");
        System.in.read();
        synchronized (lock) {
            lock.notify();
            System.out.println("state " + waiter.getState());
            Thread.sleep(Long.MAX_VALUE);
        }
    }
}
