package traced;

import io.quarkus.vertx.http.HttpServerStart;
import io.smallrye.common.annotation.NonBlocking;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.enterprise.event.ObservesAsync;
import jakarta.inject.Inject;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.util.function.IntConsumer;
import org.eclipse.microprofile.context.ManagedExecutor;

/** The paths of Routes in Quarkus. The class Kinds must be on the boot class path. Prints "ready PORT". */
@Path("/")
public class QuarkusService {
    @Inject
    ManagedExecutor pool;

    IntConsumer kinds;

    QuarkusService() throws ReflectiveOperationException {
        kinds = (IntConsumer) Class.forName("Kinds", true, null).getConstructor().newInstance();
    }

    void started(@ObservesAsync HttpServerStart start) {
        System.out.println("ready " + start.options().getPort());
    }

    @GET
    @Path("kind/{kind}")
    public String onWorker(@PathParam("kind") int kind) {
        kinds.accept(kind);
        return "";
    }

    @GET
    @Path("nested/{kind}")
    @NonBlocking
    public String onEventLoop(@PathParam("kind") int kind) {
        return onWorker(kind);
    }

    @GET
    @Path("handed/{kind}")
    @RunOnVirtualThread
    public String handed(@PathParam("kind") int kind) {
        return pool.supplyAsync(() -> onWorker(kind)).join();
    }
}
