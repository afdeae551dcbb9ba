import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A Spring Boot service whose endpoints share one controller method, so that no stack tells them apart. Prints "ready PORT". */
@EnableAutoConfiguration(excludeName = "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration")
@RestController
public class Catalog {
    /** What a request took by its own clocks, in nanoseconds. */
    public record Timing(long cpu, long waited) {}

    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile long sink;

    public static void main(String[] args) {
        SpringApplication application = new SpringApplication(Catalog.class);
        application.setDefaultProperties(Map.of("server.address", "127.0.0.1", "server.port", "0", "server.tomcat.basedir", "tomcat"));
        System.out.println("ready " + application.run(args).getEnvironment().getProperty("local.server.port"));
    }

    /** Computes, and then sleeps, for some milliseconds. */
    @GetMapping({"/search", "/items/{id}", "${warm-up}"})
    public Timing serve(@RequestParam("compute") long compute, @RequestParam("sleep") long sleep) throws InterruptedException {
        long start = System.nanoTime(), before = THREADS.getCurrentThreadCpuTime();
        while (THREADS.getCurrentThreadCpuTime() - before < compute * 1_000_000) {
            for (int i = 0; i < 20_000; i++) sink += i;
        }
        Thread.sleep(sleep);
        long cpu = THREADS.getCurrentThreadCpuTime() - before;
        return new Timing(cpu, System.nanoTime() - start - cpu);
    }
}
