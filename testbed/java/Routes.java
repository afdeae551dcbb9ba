import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.core.task.TaskDecorator;
import org.springframework.core.task.support.ContextPropagatingTaskDecorator;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** The work of Kinds behind Spring MVC, for any tracer. Prints "ready PORT". */
@EnableAutoConfiguration(excludeName = "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration")
@RestController
public class Routes {
    final Kinds kinds = new Kinds();
    final ExecutorService pool = Executors.newFixedThreadPool(2);
    final ObservationRegistry observations;
    final TaskDecorator propagation;

    /** An agent hands a request's context to other threads by itself. Micrometer needs to be asked. */
    public Routes(ObjectProvider<ObservationRegistry> registry) {
        observations = registry.getIfAvailable(() -> ObservationRegistry.NOOP);
        propagation = observations.isNoop() ? task -> task : new ContextPropagatingTaskDecorator();
    }

    public static void main(String[] args) {
        SpringApplication application = new SpringApplication(Routes.class);
        application.setDefaultProperties(Map.of("server.address", "127.0.0.1", "server.port", "0", "server.tomcat.basedir", "tomcat"));
        System.out.println("ready " + application.run(args).getEnvironment().getProperty("local.server.port"));
    }

    @GetMapping("/kind/{kind}")
    public void direct(@PathVariable("kind") int kind) {
        kinds.accept(kind);
    }

    @GetMapping("/nested/{kind}")
    public void nested(@PathVariable("kind") int kind) {
        Observation.createNotStarted("outer", observations).observe(
                () -> Observation.createNotStarted("inner", observations).observe(() -> kinds.accept(kind)));
    }

    @GetMapping("/handed/{kind}")
    public void handed(@PathVariable("kind") int kind) throws Exception {
        pool.submit(propagation.decorate(() -> kinds.accept(kind))).get();
    }
}
