import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** Traced's work behind Spring Boot, for the Java agent to trace. Prints "ready PORT". */
@EnableAutoConfiguration(excludeName = "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration")
@RestController
public class TracedService {
    public static void main(String[] args) {
        SpringApplication application = new SpringApplication(TracedService.class);
        application.setDefaultProperties(Map.of("server.address", "127.0.0.1", "server.port", "0", "server.tomcat.basedir", "tomcat"));
        System.out.println("ready " + application.run(args).getEnvironment().getProperty("local.server.port"));
    }

    @GetMapping("/kind/{kind}")
    public void kind(@PathVariable("kind") int kind) throws Exception {
        for (int i = 0; i < 10; i++) Traced.KINDS[kind].run();
    }

    @GetMapping("/ledger")
    public void ledger() throws Exception {
        Traced.waitForLedger();
    }
}
