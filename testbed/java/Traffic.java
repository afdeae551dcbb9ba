import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Writes to the Kafka broker at args[0] and reads it all back, until it is killed. Prints "ready" at the first record.
 * args[1] is the most records a second, or 0 for no limit.
 */
public final class Traffic {
    static final String TOPIC = "orders";

    public static void main(String[] args) {
        new Thread(() -> produce(args[0], Long.parseLong(args[1]))).start();
        KafkaConsumer<String, String> consumer = new KafkaConsumer<>(
                Map.of("bootstrap.servers", args[0], "group.id", "traffic", "auto.commit.interval.ms", "100", "enable.metrics.push", "false"),
                new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(TOPIC));
        while (consumer.poll(Duration.ofSeconds(1)).isEmpty()) {}
        System.out.println("ready");
        while (true) consumer.poll(Duration.ofSeconds(1));
    }

    static void produce(String broker, long rate) {
        // Small batches leave more of the work to the broker.
        KafkaProducer<String, String> producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", broker, "batch.size", "1024", "buffer.memory", "65536", "max.block.ms", "600000",
                        "enable.metrics.push", "false"),
                new StringSerializer(), new StringSerializer());
        for (long order = 0; ; order++) {
            producer.send(new ProducerRecord<>(TOPIC, "customer " + order % 500, ("item " + order + ", ").repeat(16)));
            if (rate > 0) LockSupport.parkNanos(1_000_000_000 / rate);
        }
    }
}
