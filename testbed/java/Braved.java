import brave.Span;
import brave.Tracer;
import brave.Tracing;
import brave.handler.SpanHandler;
import brave.propagation.ThreadLocalCurrentTraceContext;
import brave.propagation.TraceContext;
import brave.propagation.TraceContextOrSamplingFlags;
import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * The paths of Routes with Brave alone, in the JDK's HTTP server. Prints "ready PORT". Java 8 source.
 *
 * <p>By default Brave's ThreadLocal is inheritable. With the argument {@code plain} it is not.
 */
public final class Braved {
    public static void main(String[] args) throws Exception {
        Tracing.Builder builder = Tracing.newBuilder().supportsJoin(false).addSpanHandler(new SpanHandler() {});
        if (args.length > 0) builder.currentTraceContext(ThreadLocalCurrentTraceContext.create());
        Tracing tracing = builder.build();
        Executor pool = tracing.currentTraceContext().executor(Executors.newFixedThreadPool(2));
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(Executors.newFixedThreadPool(2));
        server.createContext("/", exchange -> {
            String[] path = exchange.getRequestURI().getPath().split("/");
            Runnable work = () -> new Kinds().accept(Integer.parseInt(path[2]));
            Span span = tracing.tracer().nextSpan(parentOf(exchange.getRequestHeaders().getFirst("traceparent"))).start();
            try (Tracer.SpanInScope scope = tracing.tracer().withSpanInScope(span)) {
                if (path[1].equals("handed")) CompletableFuture.runAsync(work, pool).join();
                else work.run();
            } finally {
                span.finish();
            }
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.start();
        System.out.println("ready " + server.getAddress().getPort());
    }

    static TraceContextOrSamplingFlags parentOf(String header) {
        String[] parts = header.split("-");
        return TraceContextOrSamplingFlags.create(TraceContext.newBuilder()
                .traceIdHigh(Long.parseUnsignedLong(parts[1].substring(0, 16), 16)).traceId(Long.parseUnsignedLong(parts[1].substring(16), 16))
                .spanId(Long.parseUnsignedLong(parts[2], 16)).sampled(parts[3].equals("01")).build());
    }
}
