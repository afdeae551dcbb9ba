import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextKey;
import io.opentelemetry.context.Scope;
import io.opentelemetry.exporter.otlp.trace.OtlpGrpcSpanExporter;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * Requests whose trace ids are known. Java 8 source.
 *
 * <p>Usage: {@code java Traced pool|virtual|quiet}, with or without the OpenTelemetry agent. The first two serve
 * requests for ever: one whose trace id ends in the digit N runs {@code kindN}, and is sampled unless N is 7. Each
 * line of input runs the request of that name in {@code special}, which prints "NAME TRACE_ID SPAN_ID".
 * Punctuation after a name tells one such request from another.
 */
public final class Traced {
    static final ContextKey<Span> DECOY = ContextKey.named("opentelemetry-trace-decoy-key");
    static final ThreadLocal<Context> LAST = new ThreadLocal<>();
    static final Ledger LEDGER = new Ledger();
    static final Work[] KINDS = {
        Traced::kind0, Traced::kind1, Traced::kind2, Traced::kind3, Traced::kind4, Traced::kind5, Traced::kind6, Traced::kind7,
    };
    static Tracer tracer;
    static volatile Object sink;
    static Object[] live = new Object[1 << 12];

    static final class Ledger {}

    static final class Slow {
        static {
            for (long end = System.nanoTime() + 50_000_000; System.nanoTime() < end; ) sink = null;
        }
    }

    interface Work {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        tracer = System.getProperty("otel.traces.exporter") != null
                ? GlobalOpenTelemetry.getTracer("traced")
                : SdkTracerProvider.builder().addSpanProcessor(SimpleSpanProcessor.create(exporter())).build().get("traced");
        request(id(1), true, () -> {});
        request(id(7), false, () -> {});
        if (!args[0].equals("quiet")) new Thread(() -> serve(args[0].equals("virtual")), "dispatch").start();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String name = line;
            request(id(0), !name.equals("unsampled"), () -> special(name));
        }
    }

    static SpanExporter exporter() {
        String endpoint = System.getProperty("endpoint");
        return endpoint == null ? SpanExporter.composite() : OtlpGrpcSpanExporter.builder().setEndpoint(endpoint).build();
    }

    static String id(int kind) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return Long.toHexString(random.nextLong() | Long.MIN_VALUE) + Long.toHexString((random.nextLong() | Long.MIN_VALUE) & ~15 | kind);
    }

    /** The context has another trace's span under another key, and another ThreadLocal has a context of that trace. */
    static void request(String traceId, boolean sampled, Work work) {
        Span decoy = remote(id(15), true);
        LAST.set(Context.root().with(decoy));
        Context parent = Context.root().with(DECOY, decoy).with(remote(traceId, sampled));
        Span span = tracer.spanBuilder("request").setParent(parent).startSpan();
        try (Scope scope = parent.with(span).makeCurrent()) {
            work.run();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        } finally {
            span.end();
        }
    }

    static Span remote(String traceId, boolean sampled) {
        return Span.wrap(SpanContext.createFromRemoteParent(
                traceId, "00000000000000ff", sampled ? TraceFlags.getSampled() : TraceFlags.getDefault(), TraceState.getDefault()));
    }

    static void serve(boolean virtual) {
        try {
            ExecutorService threads = virtual
                    ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null) : Executors.newFixedThreadPool(2);
            Semaphore room = new Semaphore(8);
            while (true) {
                room.acquire();
                int kind = ThreadLocalRandom.current().nextInt(KINDS.length);
                threads.execute(() -> {
                    request(id(kind), kind != 7, () -> {
                        // A virtual thread goes on elsewhere, and shares its carrier meanwhile.
                        Thread.yield();
                        KINDS[kind].run();
                    });
                    outside();
                    room.release();
                });
            }
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    static void kind0() { churn(4000); }
    static void kind1() { churn(4000); }
    static void kind2() { churn(4000); }
    static void kind3() { churn(4000); }
    static void kind4() { churn(4000); }
    static void kind5() { churn(4000); }
    static void kind6() { churn(4000); }
    static void kind7() { churn(4000); }
    static void outside() { churn(400); }

    /** Garbage with some survivors among it keeps a collector moving objects. */
    static void churn(int rounds) {
        long x = System.nanoTime() | 1;
        for (int i = 0; i < rounds; i++) {
            for (int j = 0; j < 100; j++) x = x * 31 + (x >>> 7);
            Object garbage = new long[30];
            sink = garbage;
            if (i % 64 == 0) live[(int) (x >>> 20) & (live.length - 1)] = garbage;
        }
    }

    static void special(String name) throws Exception {
        SpanContext current = Span.current().getSpanContext();
        System.out.println(name + " " + current.getTraceId() + " " + current.getSpanId());
        switch (name.replaceAll("\\W", "")) {
            case "waits":
            case "unsampled":
                waitForLedger();
                // The latch may have left a permit, which would end the long park at once.
                LockSupport.parkNanos(1);
                LockSupport.parkNanos(50_000_000);
                Thread.sleep(50);
                sink = new Slow();
                break;
            case "pause":
                pause();
                break;
            case "exhaust":
                try {
                    sink = new long[1 << 28];
                } catch (OutOfMemoryError expected) {
                    sink = null;
                }
                break;
            default:
                Thread.sleep(Long.MAX_VALUE);
        }
        System.out.println("done " + name);
    }

    static void waitForLedger() throws Exception {
        Thread waiter = Thread.currentThread();
        CountDownLatch held = new CountDownLatch(1);
        new Thread(() -> {
            synchronized (LEDGER) {
                held.countDown();
                while (waiter.getState() != Thread.State.BLOCKED) LockSupport.parkNanos(1_000_000);
                LockSupport.parkNanos(180_000_000);
            }
        }, "holder").start();
        held.await();
        synchronized (LEDGER) {
            sink = null;
        }
    }

    static boolean sleeps(File stat) throws IOException {
        try (BufferedReader reader = new BufferedReader(new FileReader(stat))) {
            return reader.readLine().contains(") S ");
        }
    }

    /** Another thread collects a long list while this request runs, and while a second one sleeps. */
    static void pause() throws Exception {
        Object[] list = null;
        for (int i = 0; i < 2_000_000; i++) list = new Object[] {list};
        live = list;
        AtomicReference<File> stat = new AtomicReference<>();
        Thread sleeper = new Thread(() -> request(id(0), true, () -> {
            stat.set(new File("/proc/thread-self/stat").getCanonicalFile());
            special("asleep");
        }), "sleeper");
        sleeper.start();
        while (sleeper.getState() != Thread.State.TIMED_WAITING || !sleeps(stat.get())) Thread.sleep(1);
        Thread collector = new Thread(System::gc, "collector");
        collector.start();
        while (collector.getState() != Thread.State.TERMINATED) sink = null;
    }
}
