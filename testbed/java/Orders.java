import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A Spring Boot service that answers /orders with JSON from H2, on a free loopback port. Prints "ready PORT". */
@EnableAutoConfiguration
@RestController
public class Orders {
    static final int CUSTOMERS = 500;

    public record Order(int id, String item, int price) {}

    public record Account(int customer, List<Order> orders, Map<String, Integer> spent) {}

    private final JdbcTemplate database;

    public Orders(JdbcTemplate database) {
        this.database = database;
        database.execute("create table orders(id int primary key, customer int, item varchar(20), price int)"
                + " as select x, mod(x, " + CUSTOMERS + "), 'item ' || mod(x, 37), mod(x * 7, 100) from system_range(1, 20000)");
        database.execute("create index on orders(customer)");
    }

    public static void main(String[] args) {
        SpringApplication application = new SpringApplication(Orders.class);
        application.setDefaultProperties(Map.of("spring.application.name", "orders", "server.address", "127.0.0.1",
                "server.port", "0", "server.tomcat.basedir", "tomcat", "server.tomcat.max-keep-alive-requests", "-1"));
        System.out.println("ready " + application.run(args).getEnvironment().getProperty("local.server.port"));
    }

    /** This waits first, as for another service. A virtual thread then works with its callers frozen. */
    @GetMapping("/remote")
    @Transactional(readOnly = true)
    public Account remote() throws InterruptedException {
        Thread.sleep(1);
        return account();
    }

    @GetMapping("/orders")
    @Transactional(readOnly = true)
    public Account account() {
        int customer = ThreadLocalRandom.current().nextInt(CUSTOMERS);
        List<Order> orders = database.query("select id, item, price from orders where customer = ? order by price desc",
                (row, number) -> new Order(row.getInt(1), row.getString(2), row.getInt(3)), customer);
        return new Account(customer, orders,
                orders.stream().collect(Collectors.groupingBy(Order::item, Collectors.summingInt(Order::price))));
    }
}
