import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryUsage;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;
import com.sun.management.GarbageCollectionNotificationInfo;

/**
 * Collects garbage when told to, and prints what the MXBeans say of each collection. Java 8 source.
 *
 * <p>Prints "ready", and on a line of input allocates and calls System.gc(). Each collection is then a line
 * "gc|name|action|cause|pool=before,after|...". It prints "done" once all are, and exits on a second line.
 */
public final class Collect {
    static volatile Object escape;
    static final AtomicLong NOTIFIED = new AtomicLong();

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (GarbageCollectorMXBean gc : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) gc).addNotificationListener(
                    (notification, unused) -> print((CompositeData) notification.getUserData()), null, null);
        }
        long earlier = collections();
        System.out.println("ready");
        in.readLine();
        System.out.println("truth earlier " + collections());
        for (int i = 0; i < 150_000; i++) escape = new byte[1000];
        explicit();
        explicit();
        while (NOTIFIED.get() < collections() - earlier) Thread.sleep(10);
        System.out.println("done");
        in.readLine();
        System.out.println("truth collections " + collections());
    }

    static void explicit() { System.gc(); }

    static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean gc : ManagementFactory.getGarbageCollectorMXBeans()) count += gc.getCollectionCount();
        return count;
    }

    static void print(CompositeData data) {
        GarbageCollectionNotificationInfo info = GarbageCollectionNotificationInfo.from(data);
        StringBuilder line = new StringBuilder("gc|").append(info.getGcName())
                .append('|').append(info.getGcAction()).append('|').append(info.getGcCause());
        Map<String, MemoryUsage> after = info.getGcInfo().getMemoryUsageAfterGc();
        for (Map.Entry<String, MemoryUsage> pool : info.getGcInfo().getMemoryUsageBeforeGc().entrySet()) {
            line.append('|').append(pool.getKey()).append('=').append(pool.getValue().getUsed())
                    .append(',').append(after.get(pool.getKey()).getUsed());
        }
        System.out.println(line);
        NOTIFIED.incrementAndGet();
    }
}
