import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.math.BigInteger;
import java.security.MessageDigest;

/** One tiny program for each frame that needs a rule of its own. Usage: {@code java Hard MODE}. */
public final class Hard {
    static volatile long sink;
    static volatile boolean running = true;

    public static void main(String[] args) throws Exception {
        java.lang.reflect.Method mode = Hard.class.getDeclaredMethod(args[0]);
        new Thread(() -> {
            try {
                mode.invoke(null);
            } catch (ReflectiveOperationException e) {
                e.printStackTrace();
                System.exit(1);
            }
        }, "work").start();
        System.out.println("ready");
    }

    // chain: with inlining off, nearly all time is in prologues and epilogues. c is called by b alone.

    static long a(long x) { return b(x) + 1; }
    static long b(long x) { return c(x) + 2; }
    static long c(long x) { return x * 3; }

    static void chain() {
        while (running) sink = a(sink);
    }

    // virtuals and interfaces: four receivers, so that calls go through vtable and itable stubs.

    interface Step { long step(long x); }
    abstract static class Shape implements Step { abstract long area(long x); }
    static final class A extends Shape { long area(long x) { return x + 1; } public long step(long x) { return x + 1; } }
    static final class B extends Shape { long area(long x) { return x * 3; } public long step(long x) { return x * 3; } }
    static final class C extends Shape { long area(long x) { return x ^ 5; } public long step(long x) { return x ^ 5; } }
    static final class D extends Shape { long area(long x) { return x - 7; } public long step(long x) { return x - 7; } }
    static final Shape[] SHAPES = {new A(), new B(), new C(), new D()};
    static final Step[] STEPS = {new A(), new B(), new C(), new D()};

    static void virtuals() {
        for (int i = 0; running; i++) sink = SHAPES[i & 3].area(i);
    }

    static void interfaces() {
        for (int i = 0; running; i++) sink = STEPS[i & 3].step(i);
    }

    // adapters: with "interpreted" excluded from compilation, every call crosses c2i or i2c, with arguments
    // on the stack, and builds an interpreted frame.

    static long interpreted(long a, long b, long c, long d, long e, long f, long g, long h) {
        long i = a, j = b, k = c;
        return compiled(i, j, k, d, e, f, g, h);
    }

    static long compiled(long a, long b, long c, long d, long e, long f, long g, long h) { return a + h; }
    static long crossing(long x) { return interpreted(x, 1, 2, 3, 4, 5, 6, 7); }

    static void adapters() {
        while (running) sink = crossing(sink);
    }

    // search: C2 expands indexOf in place, as loops that run with values pushed below the method's frame.

    static String text = "a rather long line of text, with what we look for at its very end: needle", word = "needle";

    static int find() { return text.indexOf(word) + text.indexOf("end:"); }

    static void search() {
        while (running) sink = find();
    }

    // stubs: intrinsics that use r15 and rbp as scratch registers.

    static void stubs() throws Exception {
        byte[] data = new byte[1 << 12];
        MessageDigest sha = MessageDigest.getInstance("SHA-512");
        BigInteger big = BigInteger.ONE.shiftLeft(2000).subtract(BigInteger.TEN);
        java.util.zip.CRC32 crc = new java.util.zip.CRC32();
        while (running) {
            crc.update(data);
            sink = sha.digest(data)[0] + big.multiply(big.add(BigInteger.ONE)).bitLength();
        }
    }

    // logarithms: with inlining off, compiled code calls the interpreter's frameless entry, which calls a stub.

    static void logarithms() {
        while (running) sink = (long) Math.log(sink + 10);
    }

    // leaves: calls into C and the vDSO that set no anchor.

    static long clock() { return System.nanoTime(); }

    static void leaves() {
        while (running) sink = clock();
    }

    // linkers: a handle that is no constant, so that calls go through linkToStatic and invokeBasic.

    static MethodHandle handle;

    static void linkers() throws Throwable {
        handle = MethodHandles.lookup().findStatic(Hard.class, "c", MethodType.methodType(long.class, long.class));
        while (running) sink = (long) handle.invokeExact(sink);
    }

    // wrappers: a native method that returns at once.

    static void wrappers() {
        while (running) sink = Thread.holdsLock(SHAPES) ? 1 : 0;
    }

    // reentry: Java, native, Java. Reflection is kept native by flags.

    static long reentered() {
        long x = sink;
        for (int i = 0; i < 50; i++) x = x * 31 + (x >>> 3);
        return x;
    }

    static void reentry() throws Exception {
        java.lang.reflect.Method method = Hard.class.getDeclaredMethod("reentered");
        while (running) sink = (Long) method.invoke(null);
    }

    // osr: this method is entered once, so it runs compiled only by on-stack replacement.

    static void osr() {
        for (long x = 1; running; ) sink = x = x * 31 + 7;
    }

    // signals: each division by zero is a SIGFPE when interpreted, and can be an uncommon trap when compiled.

    static int divide(int x, int y) { return x / y; }

    static void signals() {
        while (running) {
            try {
                sink = divide(1, (int) sink);
            } catch (ArithmeticException e) {
                sink = 0;
            }
        }
    }

    // unwinding: a ready-made exception flies through five frames.

    static final RuntimeException THROWN = new RuntimeException();

    static void thrower(int depth) {
        if (depth == 0) throw THROWN;
        thrower(depth - 1);
    }

    static void unwinding() {
        while (running) {
            try {
                thrower(5);
            } catch (RuntimeException e) {
                sink++;
            }
        }
    }

    // deoptimized: loading Later invalidates the compiled "caller" while it waits for "callee", which then
    // spins above the deoptimised frame for ever.

    static class Early { long value() { return 1; } }
    static final class Later extends Early { long value() { return 2; } }
    static Early subject = new Early();

    static long caller(boolean last) {
        long x = subject.value();
        x += callee(last);
        return x + subject.value();
    }

    static long callee(boolean last) {
        if (!last) return 0;
        try {
            subject = (Early) Class.forName("Hard$Later").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
        while (running) sink++;
        return 0;
    }

    static void deoptimized() {
        for (int i = 0; i < 100_000; i++) sink = caller(false);
        sink = caller(true);
    }

    // barriers: each GC arms the entry barrier of every nmethod, and the next call takes its slow path.

    static void barriers() {
        Thread collector = new Thread(() -> { while (running) System.gc(); }, "collector");
        collector.start();
        while (running) sink = a(sink) + new StringBuilder().append(sink).reverse().toString().hashCode();
    }
}
