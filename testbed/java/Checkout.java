import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.SpanProcessor;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Callable;

/** Usage: {@code java Checkout 1|2}. Traced requests, of which version 2 also audits each. Every other one is a refund, and prints its trace id. */
public final class Checkout {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        // Without a processor, the SDK makes no spans.
        SpanProcessor discard = SimpleSpanProcessor.create(SpanExporter.composite());
        Tracer tracer = SdkTracerProvider.builder().addSpanProcessor(discard).build().get("checkout");
        callBankForEver();
        System.out.println("ready");
        for (int i = 0; ; i++) {
            Span span = tracer.spanBuilder("request").startSpan();
            try (Scope scope = span.makeCurrent()) {
                if (i % 2 == 0) price(); else refund();
                if (args[0].equals("2")) audit();
            }
            span.end();
            if (i % 2 == 1) System.out.println("refund " + span.getSpanContext().getTraceId());
            Thread tidy = new Thread(System::gc, "tidy");
            tidy.start();
            tidy.join();
        }
    }

    /** Starts a slow server, and a thread that waits for its answers. Prints "truth bank_port PORT". */
    static void callBankForEver() throws IOException {
        ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket client = new Socket(listener.getInetAddress(), listener.getLocalPort()), bank = listener.accept();
        System.out.println("truth bank_port " + listener.getLocalPort());
        repeat("bank", () -> {
            bank.getInputStream().read();
            Thread.sleep(50);
            bank.getOutputStream().write(0);
            return null;
        });
        repeat("pay", () -> {
            client.getOutputStream().write(0);
            return client.getInputStream().read();
        });
    }

    static void repeat(String name, Callable<?> step) {
        new Thread(() -> {
            try {
                while (true) step.call();
            } catch (Exception e) {
                e.printStackTrace();
            }
        }, name).start();
    }

    static void price() { work(); }
    static void refund() { work(); }
    static void audit() { work(); }

    static void work() {
        long x = 1;
        for (int i = 0; i < 50_000_000; i++) {
            x = x * 31 + (x >>> 7);
            if (i % 10_000 == 0) sink = new long[100 + (int) (x & 63)];
        }
    }
}
