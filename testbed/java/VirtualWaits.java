import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Virtual threads that wait in every way, and time that themselves. From Java 21.
 *
 * <p>From the first line of input to the second, a thread for each method serves requests. It prints "request METHOD
 * TRACE_ID" for each, and at the end "truth METHOD NANOSECONDS". From the second line to the third, both carriers are
 * pinned while other threads wait for one. All along, one thread waits for a connection's next request, one for a
 * new connection, and one in a request.
 */
public final class VirtualWaits {
    static final class Mailbox {}

    static final int MILLIS = 1500;
    // Without a processor, the SDK's spans have no ids.
    static final Tracer TRACER =
            SdkTracerProvider.builder().addSpanProcessor(SimpleSpanProcessor.create(SpanExporter.composite())).build().get("waits");
    static final ReentrantLock TURNSTILE = new ReentrantLock(true);
    static final CountDownLatch PINNED = new CountDownLatch(2), RELEASED = new CountDownLatch(1);
    static final LongAdder WHILE_PINNED = new LongAdder();
    static volatile boolean running = true;
    static Socket backend;

    interface Work { void run() throws Exception; }

    public static void main(String[] args) throws Exception {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "2");
        ServerSocket slow = listen(), quiet = listen();
        backend = new Socket(slow.getInetAddress(), slow.getLocalPort());
        Socket served = slow.accept(), client = new Socket(quiet.getInetAddress(), quiet.getLocalPort()), accepted = quiet.accept();
        Thread.ofPlatform().daemon().start(unchecked(() -> {
            while (served.getInputStream().read() >= 0) {
                Thread.sleep(MILLIS);
                served.getOutputStream().write(1);
            }
        }));
        ExecutorService connections = Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("idle-", 0).factory());
        connections.submit(() -> accepted.getInputStream().read());
        connections.submit(() -> quiet.accept());
        start("first", () -> request(() -> {})).join();
        start("traced", () -> request(new CountDownLatch(1)::await));
        System.out.println("truth port " + slow.getLocalPort());
        System.out.println("ready");

        System.in.read();
        List<Thread> threads = List.of(serve("query", VirtualWaits::query), serve("poll", VirtualWaits::poll),
                serve("nap", VirtualWaits::nap), serve("backOff", VirtualWaits::backOff), serve("listenTo", VirtualWaits::listenTo),
                serve("queueUp", VirtualWaits::queueUp));
        System.in.read();
        running = false;
        for (Thread thread : threads) thread.join();
        starve();
        System.in.read();
        client.close();
    }

    static ServerSocket listen() throws Exception {
        return new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
    }

    static Runnable unchecked(Work work) {
        return () -> {
            try {
                work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    static Thread start(String name, Work work) {
        return Thread.ofVirtual().name(name).start(unchecked(work));
    }

    static String request(Work work) throws Exception {
        Span span = TRACER.spanBuilder("request").startSpan();
        try (Scope scope = span.makeCurrent()) {
            work.run();
        }
        span.end();
        return span.getSpanContext().getTraceId();
    }

    static Thread serve(String method, Work work) {
        return start(method, () -> {
            long waited = 0;
            while (running) {
                long began = System.nanoTime();
                String trace = request(work);
                waited += System.nanoTime() - began;
                System.out.println("request " + method + " " + trace);
            }
            System.out.println("truth " + method + " " + waited);
        });
    }

    static void query() throws Exception {
        backend.getOutputStream().write(1);
        backend.getInputStream().read();
    }

    static void poll() throws Exception {
        new LinkedBlockingQueue<>().poll(MILLIS, TimeUnit.MILLISECONDS);
    }

    static void nap() throws Exception {
        Thread.sleep(MILLIS);
    }

    static void backOff() {
        LockSupport.parkNanos(MILLIS * 1_000_000L);
    }

    /** Up to Java 23 this keeps its carrier. */
    static void listenTo() throws Exception {
        Mailbox mailbox = new Mailbox();
        synchronized (mailbox) {
            mailbox.wait(MILLIS);
        }
    }

    static void queueUp() throws Exception {
        CountDownLatch held = new CountDownLatch(1);
        start("owner", () -> hold(held));
        held.await();
        TURNSTILE.lock();
        TURNSTILE.unlock();
    }

    static void hold(CountDownLatch held) throws Exception {
        TURNSTILE.lock();
        held.countDown();
        Thread.sleep(MILLIS);
        TURNSTILE.unlock();
    }

    // A thread cannot unmount from a class's initialiser.
    static final class First { static { unchecked(VirtualWaits::pin).run(); } }
    static final class Second { static { unchecked(VirtualWaits::pin).run(); } }

    static void pin() throws Exception {
        long began = System.nanoTime();
        PINNED.countDown();
        RELEASED.await();
        WHILE_PINNED.add(System.nanoTime() - began);
    }

    static void starve() throws Exception {
        List<Thread> threads = new ArrayList<>(List.of(start("pinned", First::new), start("pinned", Second::new)));
        PINNED.await();
        LongAdder queued = new LongAdder();
        for (int i = 0; i < 5; i++) {
            long began = System.nanoTime();
            threads.add(start("queued", () -> queued.add(System.nanoTime() - began)));
        }
        System.in.read();
        RELEASED.countDown();
        for (Thread thread : threads) thread.join();
        System.out.println("truth pinned " + WHILE_PINNED.sum());
        System.out.println("truth queued " + queued.sum());
    }
}
