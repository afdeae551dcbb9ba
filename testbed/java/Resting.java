import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** A JVM with nothing to do. With the argument "consumers", threads wait for work in each of the usual ways. Java 8 source. */
public final class Resting {
    static final int THREADS = 4;

    interface Fetch { void next() throws Exception; }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("consumers")) startConsumers();
        System.out.println("ready");
        new CountDownLatch(1).await();
    }

    static void startConsumers() throws Exception {
        BlockingQueue<Object> linked = new LinkedBlockingQueue<>(), array = new ArrayBlockingQueue<>(10), handOff = new SynchronousQueue<>();
        Queue<Object> lockFree = new ConcurrentLinkedQueue<>();
        Mailbox mailbox = new Mailbox();
        Semaphore items = new Semaphore(0);
        consume("take", linked::take);
        consume("poll", () -> array.poll(1, TimeUnit.SECONDS));
        consume("handoff", handOff::take);
        consume("monitor", mailbox::receive);
        consume("condition", mailbox::awaitLetter);
        consume("semaphore", items::acquire);
        consume("sleep", () -> { if (lockFree.poll() == null) Thread.sleep(500); });
        consume("park", () -> { if (lockFree.poll() == null) LockSupport.parkNanos(500_000_000); });
        Executors.newScheduledThreadPool(2).scheduleAtFixedRate(lockFree::poll, 0, 500, TimeUnit.MILLISECONDS);
        subscribe();
        startVirtual(linked::take);
    }

    /** Runs a consumer's loop on plain threads, and as the tasks of a pool that has no other work. */
    static void consume(String name, Fetch fetch) {
        AtomicInteger number = new AtomicInteger();
        ExecutorService pool = Executors.newFixedThreadPool(THREADS, task -> new Thread(task, name + "-listener-" + number.incrementAndGet()));
        for (int i = 0; i < THREADS; i++) {
            new Thread(() -> loop(fetch), name + "-" + i).start();
            pool.execute(() -> loop(fetch));
        }
    }

    static void loop(Fetch fetch) {
        try {
            while (true) fetch.next();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    /** Reads from a broker that has nothing to deliver, as the reader thread of a messaging client does. */
    static void subscribe() throws Exception {
        ServerSocket broker = new ServerSocket(0, 10, InetAddress.getLoopbackAddress());
        InputStream deliveries = new Socket(broker.getInetAddress(), broker.getLocalPort()).getInputStream();
        InputStream requests = broker.accept().getInputStream();
        new Thread(() -> loop(requests::read), "broker").start();
        new Thread(() -> loop(deliveries::read), "subscriber").start();
    }

    static void startVirtual(Fetch fetch) throws Exception {
        try {
            ExecutorService virtual = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
            for (int i = 0; i < THREADS; i++) virtual.execute(() -> loop(fetch));
        } catch (NoSuchMethodException beforeJDK21) {
            // The platform threads remain.
        }
    }

    static final class Mailbox {
        final Queue<Object> letters = new ArrayDeque<>();
        final ReentrantLock lock = new ReentrantLock();
        final Condition arrived = lock.newCondition();

        synchronized void receive() throws InterruptedException {
            while (letters.isEmpty()) wait();
        }

        void awaitLetter() throws InterruptedException {
            lock.lock();
            try {
                while (letters.isEmpty()) arrived.await();
            } finally {
                lock.unlock();
            }
        }
    }
}
