import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.Random;
import java.util.concurrent.Semaphore;

/** Usage: {@code java Scale THREADS STACKS CLASSES}. The threads take turns to keep one core busy. */
public final class Scale {
    static final int DEPTH = 20;

    public interface Link { long follow(Link[] chain, int at); }

    public static final class Copy implements Link {
        public long follow(Link[] chain, int at) {
            if (at + 1 < chain.length) return chain[at + 1].follow(chain, at + 1) + 1;
            long x = at;
            for (int i = 0; i < 200_000; i++) x = x * 31 + (x >>> 3);
            return x;
        }
    }

    static volatile long sink;

    public static void main(String[] args) throws Exception {
        ByteArrayOutputStream buffer = new ByteArrayOutputStream();
        try (InputStream in = Scale.class.getResourceAsStream("Scale$Copy.class")) {
            for (int b; (b = in.read()) >= 0; ) buffer.write(b);
        }
        Link[] links = new Link[Integer.parseInt(args[2])];
        for (int i = 0; i < links.length; i++) {
            String name = String.format("Copy%06d", i);
            byte[] code = buffer.toString("ISO-8859-1").replace("Scale$Copy", name).getBytes("ISO-8859-1");
            links[i] = (Link) new ClassLoader(Scale.class.getClassLoader()) {
                Class<?> define() { return defineClass(name, code, 0, code.length); }
            }.define().getConstructor().newInstance();
        }
        Random random = new Random(1);
        Link[][] chains = new Link[Integer.parseInt(args[1])][DEPTH];
        for (Link[] chain : chains) {
            for (int i = 0; i < DEPTH; i++) chain[i] = links[random.nextInt(links.length)];
        }
        Semaphore turn = new Semaphore(1, true);
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            new Thread(() -> {
                while (true) {
                    turn.acquireUninterruptibly();
                    for (int round = 0; round < 20; round++) {
                        Link[] chain = chains[random.nextInt(chains.length)];
                        sink = chain[0].follow(chain, 0);
                    }
                    turn.release();
                }
            }, "work" + i).start();
        }
        System.out.println("ready");
    }
}
