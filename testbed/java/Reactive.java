import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The paths of Routes in WebFlux. Prints "ready PORT". An argument names another controller to use. */
@EnableAutoConfiguration
public class Reactive {
    public static void main(String[] args) throws Exception {
        SpringApplication application = new SpringApplication(Reactive.class, args.length > 0 ? Class.forName(args[0]) : Operators.class);
        application.setDefaultProperties(Map.of("server.address", "127.0.0.1", "server.port", "0"));
        System.out.println("ready " + application.run().getEnvironment().getProperty("local.server.port"));
    }

    @RestController
    public static class Operators {
        final Kinds kinds = new Kinds();

        @GetMapping("/kind/{kind}")
        public Mono<Void> direct(@PathVariable("kind") int kind) {
            return Mono.fromRunnable(() -> kinds.accept(kind));
        }

        @GetMapping("/nested/{kind}")
        public Mono<Void> afterTimer(@PathVariable("kind") int kind) {
            return Mono.delay(java.time.Duration.ofMillis(1)).flatMap(tick -> direct(kind));
        }

        @GetMapping("/handed/{kind}")
        public Mono<Void> handed(@PathVariable("kind") int kind) {
            return direct(kind).subscribeOn(Schedulers.boundedElastic());
        }
    }
}
