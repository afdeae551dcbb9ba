import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Thread pools of each kind whose workers all wait for a latch, with tasks in their queues. Java 8 source.
 *
 * <p>Prints "truth NAME-FIGURE VALUE" from the pools' own getters, and then "ready". A line on its input opens the latch.
 */
public final class Pools {
    static final CountDownLatch GATE = new CountDownLatch(1);

    public static void main(String[] args) throws Exception {
        Map<String, ThreadPoolExecutor> pools = new LinkedHashMap<>();
        pools.put("linked", pool("linked", 3, new LinkedBlockingQueue<>()));
        pools.put("array", pool("array", 2, new ArrayBlockingQueue<>(100)));
        pools.put("deque", pool("deque", 1, new LinkedBlockingDeque<>()));
        pools.put("priority", pool("priority", 2, new PriorityBlockingQueue<>(10, (a, b) -> 0)));
        pools.put("scheduled", new ScheduledThreadPoolExecutor(2, named("scheduled")));
        int queued = 5;
        for (ThreadPoolExecutor pool : pools.values()) {
            int threads = pool.getCorePoolSize();
            for (int i = 0; i < 10 + queued; i++) {
                pool.execute(() -> {});
            }
            while (pool.getCompletedTaskCount() < 10 + queued) {
                Thread.sleep(1);
            }
            for (int i = 0; i < threads + queued; i++) {
                pool.execute(Pools::awaitGate);
            }
            while (pool.getActiveCount() < threads || pool.getQueue().size() > queued) {
                Thread.sleep(1);
            }
            queued++;
        }
        pools.put("handoff", new ThreadPoolExecutor(0, 4, 1, TimeUnit.HOURS, new SynchronousQueue<>(), named("handoff")));
        pools.get("handoff").execute(Pools::awaitGate);
        while (pools.get("handoff").getActiveCount() == 0) {
            Thread.sleep(1);
        }
        pools.forEach((name, pool) -> {
            truth(name + "-threads", pool.getPoolSize());
            truth(name + "-active", pool.getActiveCount());
            truth(name + "-limit", pool.getMaximumPoolSize());
            truth(name + "-queued", pool.getQueue().size());
            truth(name + "-completed", pool.getCompletedTaskCount());
        });
        // Neither this task nor this pool has anything to do yet.
        ((ScheduledExecutorService) pools.get("scheduled")).schedule(() -> {}, 1, TimeUnit.DAYS);
        pool("resting", 2, new LinkedBlockingQueue<>()).prestartAllCoreThreads();
        forkJoin();
        System.out.println("ready");
        System.in.read();
        GATE.countDown();
        Thread.sleep(Long.MAX_VALUE);
    }

    static void forkJoin() throws InterruptedException {
        ForkJoinPool pool = new ForkJoinPool(1);
        CountDownLatch started = new CountDownLatch(1);
        pool.execute(() -> {
            started.countDown();
            awaitGate();
        });
        started.await();
        for (int i = 0; i < 4; i++) {
            pool.execute(() -> {});
        }
        truth("forkjoin-threads", pool.getPoolSize());
        truth("forkjoin-queued", pool.getQueuedSubmissionCount() + pool.getQueuedTaskCount());
    }

    static ThreadPoolExecutor pool(String name, int threads, BlockingQueue<Runnable> queue) {
        return new ThreadPoolExecutor(threads, threads, 0, TimeUnit.SECONDS, queue, named(name));
    }

    // Like many libraries' factories, this one wraps the worker.
    static ThreadFactory named(String prefix) {
        AtomicInteger next = new AtomicInteger();
        return worker -> new Thread(prefix.equals("linked") ? worker : () -> worker.run(), prefix + "-" + next.incrementAndGet());
    }

    static void awaitGate() {
        try {
            GATE.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void truth(String key, long value) {
        System.out.println("truth " + key + " " + value);
    }
}
