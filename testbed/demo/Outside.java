import com.sun.net.httpserver.HttpServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import org.h2.tools.Server;

/**
 * All that is around the demo's shop, and that the collector does not observe: a database, a payment gateway and the shoppers.
 * It prints "ready DATABASE_PORT GATEWAY_PORT", and sends shoppers to each URL that it reads from its input.
 */
public final class Outside {
    static volatile long openedAt;

    public static void main(String[] args) throws Exception {
        System.setProperty("h2.bindAddress", "127.0.0.1");
        System.setProperty("sun.net.httpserver.nodelay", "true");
        System.setProperty("http.maxConnections", "50");
        try (Connection database = DriverManager.getConnection("jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1")) {
            database.createStatement().execute("create alias count_orders for 'Outside.countOrders'");
        }
        Server database = Server.createTcpServer("-tcpPort", "0").start();

        HttpServer gateway = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        gateway.setExecutor(Executors.newCachedThreadPool());
        gateway.createContext("/charge", exchange -> {
            sleepAbout(120);
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        gateway.start();
        System.out.println("ready " + database.getPort() + " " + gateway.getAddress().getPort());

        BufferedReader shops = new BufferedReader(new InputStreamReader(System.in));
        for (String shop; (shop = shops.readLine()) != null; ) {
            openedAt = System.currentTimeMillis();
            shop(shop + "orders", 12, 900);
            shop(shop + "checkout", 3, 100);
            shop(shop + "search", 1, 300);
            shop(shop + "product", 1, 100);
        }
    }

    /** The database's one query, which is slow from the 5th to the 40th second of each minute. */
    public static int countOrders(int customer) {
        long second = (System.currentTimeMillis() - openedAt) / 1000 % 60;
        sleepAbout(second >= 5 && second < 40 ? 800 : 4);
        return customer % 7;
    }

    static void shop(String page, int shoppers, int pauseMillis) {
        for (int i = 0; i < shoppers; i++) {
            new Thread(() -> {
                while (true) {
                    sleepAbout(pauseMillis);
                    try (InputStream body = URI.create(page).toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
                        body.readAllBytes();
                    } catch (IOException e) {
                        System.err.println(e);
                    }
                }
            }).start();
        }
    }

    static void sleepAbout(int millis) {
        try {
            Thread.sleep(ThreadLocalRandom.current().nextInt(millis / 2, millis * 3 / 2));
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
