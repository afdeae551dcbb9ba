package com.example.shop;

import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/**
 * The demo's service, with the faults that docs/tour.md finds. Its arguments are its version, the database's port and the
 * payment gateway's. It serves on a free loopback port, and prints "ready PORT".
 */
public final class Shop {
    public static void main(String[] args) throws Exception {
        Connector connector = new Connector();
        connector.setPort(0);
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("maxKeepAliveRequests", "-1");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat-" + args[0]);
        tomcat.setConnector(connector);
        Context context = tomcat.addContext("", null);
        route(context, "/search", new Search(!args[0].equals("1.0")));
        route(context, "/orders", new Orders(args[1]));
        route(context, "/checkout", new Checkout(args[2]));
        route(context, "/product", new Product());
        tomcat.start();
        System.out.println("ready " + connector.getLocalPort());
        tomcat.getServer().await();
    }

    static void route(Context context, String path, HttpServlet servlet) {
        Tomcat.addServlet(context, path, servlet);
        context.addServletMappingDecoded(path, path);
    }
}

/** Lists a customer's orders, through a pool that is too small for a slow database. */
final class Orders extends HttpServlet {
    final HikariDataSource pool = new HikariDataSource();

    Orders(String port) {
        pool.setJdbcUrl("jdbc:h2:tcp://127.0.0.1:" + port + "/mem:shop");
        pool.setMaximumPoolSize(3);
    }

    @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        try (Connection database = pool.getConnection()) {
            response.getWriter().println(countOrders(database));
        } catch (SQLException e) {
            throw new IOException(e);
        }
    }

    static int countOrders(Connection database) throws SQLException {
        try (PreparedStatement query = database.prepareStatement("select count_orders(?)")) {
            query.setInt(1, ThreadLocalRandom.current().nextInt(500));
            try (ResultSet rows = query.executeQuery()) {
                rows.next();
                return rows.getInt(1);
            }
        }
    }
}

final class Checkout extends HttpServlet {
    final Ledger ledger;

    Checkout(String port) {
        ledger = new Ledger(URI.create("http://127.0.0.1:" + port + "/charge"));
    }

    @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.getWriter().println(ledger.book());
    }
}

/** Calls the payment gateway while it holds its lock. */
final class Ledger {
    final URI gateway;
    long bookings;

    Ledger(URI gateway) {
        this.gateway = gateway;
    }

    synchronized long book() throws IOException {
        chargeCard();
        return ++bookings;
    }

    void chargeCard() throws IOException {
        try (InputStream receipt = gateway.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            receipt.readAllBytes();
        }
    }
}

/** Searches the products' names. Version 1.1 also suggests spellings, which costs several times as much. */
final class Search extends HttpServlet {
    final List<String> names = new ArrayList<>();
    final boolean suggests;

    Search(boolean suggests) {
        this.suggests = suggests;
        Random random = new Random(1);
        while (names.size() < 24_000) names.add(Long.toString(random.nextLong() >>> 1, 36));
    }

    @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.getWriter().println(rank("teapot"));
        if (suggests) response.getWriter().println(suggestSpelling("stainless steel tea pott"));
    }

    String rank(String words) {
        return closest(words);
    }

    String suggestSpelling(String words) {
        return closest(words);
    }

    String closest(String words) {
        int[] row = new int[words.length() + 1];
        String best = null;
        int least = Integer.MAX_VALUE;
        for (String name : names) {
            int distance = editDistance(name, words, row);
            if (distance < least) {
                least = distance;
                best = name;
            }
        }
        return best;
    }

    static int editDistance(String name, String words, int[] row) {
        for (int j = 0; j < row.length; j++) row[j] = j;
        for (int i = 0; i < name.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 1; j < row.length; j++) {
                int replaced = diagonal + (name.charAt(i) == words.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[row.length - 1];
    }
}

/** Shows a product. It makes a new buffer for every request, and never forgets a visit. */
final class Product extends HttpServlet {
    static final List<Visit> VISITS = new ArrayList<>();

    @Override protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        remember();
        response.getWriter().println(thumbnail().length);
    }

    static int[] thumbnail() {
        return new int[96 * 1024];
    }

    // The leak stops at about 100 MB, so that the demo can be left running.
    static synchronized void remember() {
        if (VISITS.size() < 12_000) VISITS.add(new Visit());
    }
}

final class Visit {
    final long[] seenProducts = new long[1024];
}
