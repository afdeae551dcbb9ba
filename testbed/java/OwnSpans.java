import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.TimeUnit;

/** Works for ever in the kind of span that the last line of input names: none, sdk or own. Prints "in KIND". */
public final class OwnSpans {
    static volatile String wanted = "none";

    public static void main(String[] args) throws Exception {
        Span sdk = SdkTracerProvider.builder().addSpanProcessor(SimpleSpanProcessor.create(SpanExporter.composite())).build()
                .get("own").spanBuilder("request").startSpan();
        if (!sdk.getSpanContext().isValid()) throw new IllegalStateException("no ids in " + sdk);
        Span own = new Wrapper(sdk);
        Thread worker = new Thread(() -> {
            while (true) {
                String kind = wanted;
                try (Scope scope = kind.equals("none") ? Scope.noop() : (kind.equals("own") ? own : sdk).makeCurrent()) {
                    System.out.println("in " + kind);
                    while (kind.equals(wanted)) {}
                }
            }
        });
        worker.start();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) wanted = line;
    }

    static final class Wrapper implements Span {
        final Span span;

        Wrapper(Span span) { this.span = span; }

        public <T> Span setAttribute(AttributeKey<T> key, T value) { return this; }
        public Span addEvent(String name, Attributes attributes) { return this; }
        public Span addEvent(String name, Attributes attributes, long time, TimeUnit unit) { return this; }
        public Span setStatus(StatusCode code, String description) { return this; }
        public Span recordException(Throwable thrown, Attributes attributes) { return this; }
        public Span updateName(String name) { return this; }
        public void end() {}
        public void end(long time, TimeUnit unit) {}
        public SpanContext getSpanContext() { return span.getSpanContext(); }
        public boolean isRecording() { return false; }
    }
}
