import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Does measured work for the viewer's tests. Java 8 source.
 *
 * <p>Usage: {@code java Figures ITEMS}. It keeps that many objects of 64 bytes, and a thread "sleeper" that only sleeps.
 * It takes lines as Obey does. Work answers with the CPU time that it took, in milliseconds.
 */
public final class Figures {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final ReentrantLock LOCK = new ReentrantLock();
    static Item[] items;
    static Tracer tracer;
    static volatile long sink;

    static final class Item {
        long a, b, c, d, e, f;
    }

    public static void main(String[] args) {
        items = new Item[Integer.parseInt(args[0])];
        for (int i = 0; i < items.length; i++) items[i] = new Item();
        start(Figures::sleepForEver, "sleeper");
        start(Figures::serve, "http-nio-8080-exec-1");
    }

    static Thread start(Runnable work, String name) {
        Thread thread = new Thread(work, name);
        thread.start();
        return thread;
    }

    static void serve() {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        try {
            for (String line; (line = input.readLine()) != null; ) {
                String[] words = line.split(" ");
                System.out.println(words[0] + " " + obey(words[1], Integer.parseInt(words[2])));
            }
        } catch (Exception e) {
            e.printStackTrace();
        }
        System.exit(1);
    }

    static long obey(String command, int n) throws Exception {
        switch (command) {
            case "alpha": return alpha(n);
            case "beta": return beta(n);
            case "batch": start(() -> burn(n), "batch-1").join(); return n;
            case "spin": return spin(n);
            case "warm": return request("warm", n);
            case "request": return request("request", n);
            case "collect": System.gc(); return 0;
            case "hold": hold(n); return 0;
            case "release": LOCK.unlock(); return 0;
            case "used": return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
            default: throw new IllegalArgumentException(command);
        }
    }

    static long alpha(int millis) { return burn(millis); }
    static long beta(int millis) { return burn(millis); }

    static long cpuMillis() { return THREADS.getCurrentThreadCpuTime() / 1_000_000; }

    /** Uses this much CPU time. */
    static long burn(int millis) {
        long begin = cpuMillis();
        while (cpuMillis() < begin + millis) compute();
        return cpuMillis() - begin;
    }

    /** Runs until this much time has passed. */
    static long spin(int millis) {
        long begin = cpuMillis();
        for (long end = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < end; ) compute();
        return cpuMillis() - begin;
    }

    static void compute() {
        long x = sink;
        for (int i = 0; i < 20_000; i++) x = x * 31 + (x >>> 7) + i;
        sink = x;
    }

    /** Prints the name and the trace id. */
    static long request(String name, int millis) {
        if (tracer == null) tracer = SdkTracerProvider.builder().addSpanProcessor(SimpleSpanProcessor.create(SpanExporter.composite())).build().get("figures");
        Span span = tracer.spanBuilder("GET /order").setSpanKind(SpanKind.SERVER).startSpan();
        System.out.println(name + " " + span.getSpanContext().getTraceId());
        try (Scope scope = span.makeCurrent()) {
            return burn(millis);
        } finally {
            span.end();
        }
    }

    /** Takes the lock, and returns once this many rivals wait for it. */
    static void hold(int rivals) throws InterruptedException {
        LOCK.lock();
        for (int i = 0; i < rivals; i++) start(Figures::pass, "rival-" + i);
        while (LOCK.getQueueLength() < rivals) Thread.sleep(1);
    }

    static void pass() {
        LOCK.lock();
        LOCK.unlock();
    }

    static void sleepForEver() {
        while (true) nap();
    }

    static void nap() {
        try {
            Thread.sleep(100);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
