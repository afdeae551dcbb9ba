import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/**
 * Tomcat with one H2-backed page, on a free loopback port. Prints "ready PORT".
 *
 * <p>With the argument "faults" it also has a leak, a hot lock and an allocation hot spot.
 * With "baskets N" it keeps N baskets of about 1 kB, and each request replaces one.
 */
public final class Shop extends HttpServlet {
    static final String DATABASE = "jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1";
    static final int CUSTOMERS = 500;
    static final ThreadLocal<Connection> CONNECTION = ThreadLocal.withInitial(Shop::connect);
    static boolean faults;

    public static void main(String[] args) throws Exception {
        faults = args.length > 0 && args[0].equals("faults");
        if (args.length > 1 && args[0].equals("baskets")) {
            for (long id = 0, count = Long.parseLong(args[1]); id < count; id++) BASKETS.put(id, new Basket(id));
        }
        try (Connection db = connect()) {
            db.createStatement().execute("create table orders(id int primary key, customer int, item varchar(20), price int)"
                    + " as select x, mod(x, " + CUSTOMERS + "), 'item ' || mod(x, 37), mod(x * 7, 100) from system_range(1, 20000);"
                    + "create index on orders(customer)");
        }
        Connector connector = new Connector();
        connector.setPort(0);
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("maxKeepAliveRequests", "-1");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setConnector(connector);
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "shop", new Shop());
        context.addServletMappingDecoded("/", "shop");
        tomcat.start();
        System.out.println("ready " + connector.getLocalPort());
        tomcat.getServer().await();
    }

    static Connection connect() {
        try {
            return DriverManager.getConnection(DATABASE);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        int customer = ThreadLocalRandom.current().nextInt(CUSTOMERS);
        String page = orderTable(customer);
        if (!BASKETS.isEmpty()) {
            long id = ThreadLocalRandom.current().nextLong(BASKETS.size());
            BASKETS.put(id, new Basket(id));
        }
        if (faults) {
            rememberVisit(customer);
            AUDIT.append(page);
            page += thumbnail(customer);
        }
        response.setContentType("text/html");
        response.getWriter().write(page);
    }

    static String orderTable(int customer) throws IOException {
        StringBuilder table = new StringBuilder("<table>");
        try (PreparedStatement query = CONNECTION.get().prepareStatement(
                "select item, count(*), sum(price) from orders where customer = ? group by item order by 3 desc")) {
            query.setInt(1, customer);
            try (ResultSet rows = query.executeQuery()) {
                while (rows.next()) {
                    table.append("<tr><td>").append(rows.getString(1)).append("<td>").append(rows.getInt(2))
                            .append("<td>").append(rows.getLong(3));
                }
            }
        } catch (SQLException e) {
            throw new IOException(e);
        }
        return table.append("</table>").toString();
    }

    // A large heap of small objects, which turns over.

    static final class Item { long product, price; int count; }

    static final class Basket {
        final byte[] token = new byte[300];
        final long[] viewed = new long[16];
        final List<Item> items = new ArrayList<>();
        final Map<String, String> notes = new HashMap<>();

        Basket(long id) {
            for (int i = 0; i < 5; i++) items.add(new Item());
            notes.put("customer", "customer " + id);
            notes.put("coupon", "coupon " + id);
        }
    }

    static final Map<Long, Basket> BASKETS = new ConcurrentHashMap<>();

    // The leak. It stops at about 100 MB.

    static final class Visit { long customer, time, referrer, campaign; }

    static final List<Visit> VISITS = new ArrayList<>();

    static synchronized void rememberVisit(int customer) {
        Visit visit = new Visit();
        visit.customer = customer;
        if (VISITS.size() < 2_000_000) VISITS.add(visit);
    }

    // The hot lock: every request holds it while it waits for a slow disk.

    static final class AuditLog {
        long checksum;

        synchronized void append(String entry) {
            checksum += entry.hashCode();
            java.util.concurrent.locks.LockSupport.parkNanos(300_000);
        }
    }

    static final AuditLog AUDIT = new AuditLog();

    // The allocation hot spot: a new buffer for every request.

    static volatile int[] lastThumbnail;

    static int thumbnail(int customer) {
        int[] pixels = new int[64 * 1024];
        pixels[customer] = customer;
        lastThumbnail = pixels;
        return pixels.length;
    }
}
