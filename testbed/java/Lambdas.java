/** Spins beneath two lambdas, which are created in the order that the argument gives. */
public final class Lambdas {
    static volatile long sink;

    static Runnable inner() { return () -> { while (true) sink++; }; }
    static java.util.function.Consumer<Runnable> outer() { return next -> next.run(); }

    public static void main(String[] args) {
        if (args[0].equals("inner")) inner();
        java.util.function.Consumer<Runnable> outer = outer();
        Thread.currentThread().setName("work");
        System.out.println("ready");
        outer.accept(inner());
    }
}
