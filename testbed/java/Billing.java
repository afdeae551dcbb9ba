import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * A Spring Boot service on PostgreSQL, with one endpoint for each incident. It takes the database's address and a
 * slow service's URL, listens on a free loopback port, and prints "ready PORT".
 */
@EnableAutoConfiguration
@RestController
public class Billing {
    /** What a request took by its own clocks, in nanoseconds. Its start is since the epoch. */
    public record Timing(long start, long elapsed, long cpu) {}

    /** The bytes that all threads have allocated, at a time in nanoseconds since the epoch. */
    public record Allocated(long time, long bytes) {}

    static final com.sun.management.ThreadMXBean THREADS = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final Queue<Object> HISTORY = new ConcurrentLinkedQueue<>();
    static URI downstream;
    static volatile long sink;

    final JdbcTemplate database;
    final HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    final Ledger ledger = new Ledger();

    public Billing(JdbcTemplate database) {
        this.database = database;
    }

    public static void main(String[] args) {
        downstream = URI.create(args[1]);
        SpringApplication application = new SpringApplication(Billing.class);
        application.setDefaultProperties(Map.of("server.address", "127.0.0.1", "server.port", "0", "server.tomcat.basedir", "tomcat",
                "spring.datasource.url", "jdbc:postgresql://" + args[0] + "/postgres", "spring.datasource.username", "billing",
                "spring.datasource.hikari.maximum-pool-size", "2", "spring.datasource.hikari.connection-timeout", "180000"));
        System.out.println("ready " + application.run(args).getEnvironment().getProperty("local.server.port"));
    }

    static long now() {
        return ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
    }

    static Timing timed(Callable<?> work) throws Exception {
        long start = now(), cpu = THREADS.getCurrentThreadCpuTime();
        work.call();
        cpu = THREADS.getCurrentThreadCpuTime() - cpu;
        return new Timing(start, now() - start, cpu);
    }

    /** Waits for the database in a stack that no incident has. */
    @GetMapping("/warm-up")
    public Timing warmUp() throws Exception {
        return timed(() -> database.queryForList("select pg_sleep(0.2)"));
    }

    /** A slow query. Many at once leave the pool without a connection. */
    @GetMapping("/invoice")
    public Timing invoice() throws Exception {
        return timed(() -> database.queryForList("select pg_sleep(0.4)"));
    }

    /** Calls the slow service with a client whose own thread has the socket. */
    @GetMapping("/quote")
    public Timing quote() throws Exception {
        return timed(() -> client.send(HttpRequest.newBuilder(downstream).build(), HttpResponse.BodyHandlers.ofString()));
    }

    /** Calls the slow service with a client that blocks on its socket. */
    @GetMapping("/rate")
    public Timing rate() throws Exception {
        return timed(() -> {
            try (InputStream body = downstream.toURL().openStream()) {
                return body.readAllBytes();
            }
        });
    }

    final class Ledger {
        synchronized Object append() {
            return replicate();
        }

        Object replicate() {
            return database.queryForList("select pg_sleep(0.2)");
        }
    }

    /** Does I/O while it holds a lock. */
    @GetMapping("/payment")
    public Timing payment() throws Exception {
        return timed(ledger::append);
    }

    /** This and statement only compute. They are two, so that stacks tell two incidents apart. */
    @GetMapping("/forecast")
    public Timing forecast() throws Exception {
        return timed(Billing::compute);
    }

    @GetMapping("/statement")
    public Timing statement() throws Exception {
        return timed(Billing::compute);
    }

    static Object compute() {
        for (long end = THREADS.getCurrentThreadCpuTime() + 50_000_000; THREADS.getCurrentThreadCpuTime() < end; ) {
            for (int i = 0; i < 10_000; i++) sink += i;
        }
        return null;
    }

    /** Reads many rows, and leaks a few of them. */
    @GetMapping("/history")
    public Allocated history() {
        List<Map<String, Object>> rows = database.queryForList("select n, md5(n::text) as item, now() as sold from generate_series(1, 1000) n");
        HISTORY.addAll(rows.subList(0, 100));
        return new Allocated(now(), THREADS.getTotalThreadAllocatedBytes());
    }
}
