package stacks

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generated is a random Java program whose call graph is known. Every call has a line of its own.
type generated struct {
	lines []string
	// owner is the method of each line, and callees the program's methods that a line may call.
	owner   map[int]string
	callees map[int][]string
	current string
	random  *rand.Rand
}

const layers, methodsPerLayer = 8, 6

func method(layer, index int) string { return fmt.Sprintf("m%d_%d", layer, index) }

// The methods at odd places take arguments on the stack.
func call(layer, index int) string {
	return method(layer, index) + []string{"(x)", "(x, 1, 2, 3, 4, 5, 6, 7)"}[index%2]
}

func (g *generated) line(text string, callees ...string) {
	g.lines = append(g.lines, text)
	g.owner[len(g.lines)], g.callees[len(g.lines)] = g.current, callees
}

func generate(seed uint64) *generated {
	g := &generated{owner: map[int]string{}, callees: map[int][]string{}, random: rand.New(rand.NewPCG(seed, 0))}
	g.line("import java.lang.invoke.*; import java.util.concurrent.locks.LockSupport;")
	g.line("public final class Oracle extends Thread {")
	g.line("interface Op { long apply(long x) throws Throwable; }")
	g.line("static volatile long sink; static volatile Object escape; static final Object LOCK = new Object();")
	g.line("static final RuntimeException THROWN = new RuntimeException(); static final long[] DATA = new long[64];")
	for layer := range layers {
		g.dispatchers(layer)
		for index := range methodsPerLayer {
			g.method(layer, index)
		}
	}
	g.driver()
	g.line("}")
	return g
}

// dispatchers writes the ways into a layer other than a plain call.
func (g *generated) dispatchers(layer int) {
	var ops []string
	for index := range methodsPerLayer {
		class := fmt.Sprintf("Op%d_%d", layer, index)
		g.current, ops = "Oracle$"+class+".apply", append(ops, "new "+class+"()")
		g.line(fmt.Sprintf("static final class %s implements Op { public long apply(long x) throws Throwable { return %s; } }", class, call(layer, index)),
			"Oracle."+method(layer, index))
	}
	g.line(fmt.Sprintf("static final Op[] OPS%d = {%s}; static MethodHandle handle%[1]d = find(%[3]q);", layer, strings.Join(ops, ", "), method(layer, 0)))
}

func (g *generated) method(layer, index int) {
	g.current = "Oracle." + method(layer, index)
	parameters := []string{"", ", int a, int b, int c, int d, int e, int f, int g"}[index%2]
	g.line(fmt.Sprintf("static long %s(long x%s) throws Throwable {", method(layer, index), parameters))
	g.line("x = x * 6364136223846793005L + 1442695040888963407L;")
	if layer == layers-1 {
		g.line([]string{
			"for (int i = 0; i < 20; i++) x ^= x >>> i;", "x += (long) Math.log(x >>> 40);", "x += DATA.clone().length;",
			"escape = new long[(int) (x >>> 60)];", "x += System.nanoTime() & 1;", "if (x >>> 56 == 0) throw THROWN;",
		}[index])
		g.line("bottom();", "Oracle.bottom")
	} else {
		for site := range 2 + g.random.IntN(2) {
			g.callSite(layer+1, site)
		}
	}
	g.line("return x;")
	g.line("}")
}

func (g *generated) callSite(layer, site int) {
	index := g.random.IntN(methodsPerLayer)
	direct, callee := "x += "+call(layer, index)+";", "Oracle."+method(layer, index)
	condition := fmt.Sprintf("if ((x >>> %d & 1) == 0) ", 40+site)
	switch g.random.IntN(8) {
	case 0, 1:
		var ops []string
		for i := range methodsPerLayer {
			ops = append(ops, fmt.Sprintf("Oracle$Op%d_%d.apply", layer, i))
		}
		g.line(condition+fmt.Sprintf("x += OPS%d[(int) (x >>> 33) %% %d].apply(x);", layer, methodsPerLayer), ops...)
	case 2:
		g.line(condition+"synchronized (currentThread()) { "+direct+" }", callee)
	case 3:
		g.line(condition+"try { "+direct+" } catch (RuntimeException thrown) { x++; }", callee)
	case 4:
		g.line(condition+fmt.Sprintf("x += (long) handle%d.invokeExact(x);", layer), "Oracle."+method(layer, 0))
	default:
		g.line(condition+direct, callee)
	}
}

// driver writes the rest. The "work" thread runs for ever. With the argument "block", more threads start
// at intervals, as the JIT goes through its tiers, and each stops at the bottom of a descent of its own.
func (g *generated) driver() {
	g.current = "Oracle.bottom"
	g.line("static void bottom() { for (Oracle self = (Oracle) currentThread(); self.blocks; ) LockSupport.park(); }")
	g.current = "Oracle.run"
	g.line("public void run() { for (long x = getName().hashCode(); ; x++) try {")
	g.line("sink = OPS0[(int) (x & 3)].apply(x);", "Oracle$Op0_0.apply", "Oracle$Op0_1.apply", "Oracle$Op0_2.apply", "Oracle$Op0_3.apply")
	g.line("} catch (Throwable thrown) { sink++; } }")
	g.current = ""
	g.line(`final boolean blocks; Oracle(String name, boolean blocks) { super(name); this.blocks = blocks; start(); }
static MethodHandle find(String name) {
    try { return MethodHandles.lookup().findStatic(Oracle.class, name, MethodType.methodType(long.class, long.class)); }
    catch (ReflectiveOperationException e) { throw new IllegalStateException(e); }
}
public static void main(String[] args) throws Exception {
    new Oracle("work", false);
    System.out.println("ready");
    for (int i = 0; args.length > 0 && i < 40; i++) {
        Oracle blocked = new Oracle("blocked" + i, true);
        do sleep(2 * i + 1); while (blocked.getState() != State.WAITING);
        for (StackTraceElement frame : blocked.getStackTrace()) {
            System.out.println(blocked.getName() + " " + frame.getClassName() + "." + frame.getMethodName() + ":" + Math.max(frame.getLineNumber(), 0));
        }
    }
    System.out.println("all blocked");
}`)
}

func (g *generated) source() string { return strings.Join(g.lines, "\n") }
