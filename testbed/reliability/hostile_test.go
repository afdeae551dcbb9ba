package reliability_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func including(options engine.Options, jvms ...*jvmtest.JVM) engine.Options {
	for _, jvm := range jvms {
		options.Filter.Include = append(options.Filter.Include, discovery.Matcher{PID: model.PID(jvm.PID)})
	}
	return options
}

func TestCyclesAndHugeLengthsAreRefused(t *testing.T) {
	jvmtest.RequireRoot(t)
	const threadClass = "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]"
	lies := []struct {
		jdk   int
		tell  func(*poser)
		cause string
	}{
		{21, func(p *poser) { p.write(p.symbol("gHotSpotVMStructs"), encode(p.maze())) }, "table has more than 8192 entries"},
		{8, func(p *poser) { p.claim("Threads::_thread_list", p.maze()) }, "the list has a cycle"},
		{21, func(p *poser) { p.claim("ThreadsSMRSupport::_java_thread_list", p.immense()) }, "read the list of threads"},
		{21, func(p *poser) { p.claim("CodeCache::_heaps", p.immense()) }, "where the limit is 32"},
		{21, func(p *poser) { p.claim("JVMFlag::numFlags", 1<<60) }, "1152921504606846976 flags"},
		{21, func(p *poser) {
			class := p.place(p.read(p.word(p.word(p.entry(threadClass)+addressColumn)), 1024))
			p.write(class+p.word(p.entry("Klass::_super")+offsetColumn), encode(class))
			p.claim(threadClass, class)
		}, "more than 256 superclasses"},
	}
	sound := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	options, causes := including(everything(), sound), map[int32]string{}
	for _, lie := range lies {
		p := startPoser(t, jvmtest.Version(t, lie.jdk))
		lie.tell(p)
		options, causes[int32(p.PID)] = including(options, p.JVM), lie.cause
	}

	heap, cpu := liveHeap(), observed.CPUTime(0)
	r := record.Start(t, options)
	r.Until("the refusals", func() bool { return r.Log.FilterMessage("A JVM cannot be observed").Len() >= len(lies) })
	// These caps are many times what it takes, and far less than following any of the lies would.
	assert.Less(t, observed.CPUTime(0)-cpu, 30*time.Second)
	assert.Less(t, liveHeap()-heap, int64(64*mib))
	for _, entry := range r.Log.FilterMessage("A JVM cannot be observed").All() {
		pid := entry.ContextMap()["pid"].(int32)
		require.Contains(t, causes, pid)
		assert.Contains(t, entry.ContextMap()["error"], causes[pid])
	}
	awaitWholeStacks(r, sound)
	assert.EqualValues(t, len(lies), r.Engine.Stats().Unreadable)
	assert.Zero(t, r.Engine.Stats().Dropped["panic"])
}

var walkedTypes = regexp.MustCompile(`^(nmethod|CompiledMethod|CodeBlob|CodeHeap|Method|ConstMethod|ConstantPool|Symbol|JavaThread|OSThread)::`)

// shift keeps giving some fields wrong offsets and then their own again.
func (p *poser) shift(seed uint64) (stop func()) {
	random := rand.New(rand.NewPCG(seed, 7))
	fields := slices.DeleteFunc(slices.Sorted(maps.Keys(p.entries)), func(field string) bool { return !walkedTypes.MatchString(field) })
	truths := map[string][]byte{}
	for _, field := range fields {
		truths[field] = p.read(p.entry(field)+offsetColumn, 8)
	}
	done := make(chan struct{})
	var shifting sync.WaitGroup
	shifting.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
			for _, field := range fields {
				offset := truths[field]
				if random.IntN(12) == 0 {
					offset = encode(random.Int64N(1 << random.IntN(16)))
				}
				p.write(p.entry(field)+offsetColumn, offset)
			}
		}
	})
	return func() {
		close(done)
		shifting.Wait()
	}
}

func TestLayoutThatChangesWhileItIsRead(t *testing.T) {
	jvmtest.RequireRoot(t)
	p, sound := startPoser(t, jvmtest.Default(t)), jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	defer p.shift(1)()
	for range sized(2, 40) {
		r := record.Start(t, including(everything(), p.JVM, sound))
		r.Until("a verdict on both", func() bool {
			stats := r.Engine.Stats()
			return stats.JVMs+stats.Unreadable == 2
		})
		p.Do("alpha", 100)
		p.Do("allocate", 8)
		p.Do("contend", 5)
		p.Do("collect", 1)
		awaitWholeStacks(r, sound)
		r.Stop()
		require.Zero(t, r.Engine.Stats().Dropped["panic"], "%v", r.Log.All())
		require.Zero(t, p.ChangedCode())
	}
}

// verbose runs endless copies of a class whose methods have names of 4,000 characters and call one another.
func verbose() jvmtest.Program {
	const depth = 200
	long := strings.Repeat("x", 4000)
	var methods strings.Builder
	for i := range depth {
		fmt.Fprintf(&methods, "static void m%d%s() { m%d%[2]s(); }\n", i, long, i+1)
	}
	return jvmtest.Program{Main: "Verbose", Flags: []string{"-Xmx64m", "-Xint", "-XX:+UseSerialGC"}, Source: fmt.Sprintf(`
public class Verbose {
    public static class Copy implements Runnable {
        public void run() { m0%[1]s(); }
        %[2]s
        static void m%[3]d%[1]s() { for (int i = 0; i < 500_000; i++); }
    }
    public static void main(String[] args) throws Exception {
        byte[] code = java.nio.file.Files.readAllBytes(java.nio.file.Paths.get(Verbose.class.getResource("Verbose$Copy.class").toURI()));
        java.util.List<Class<?>> kept = new java.util.ArrayList<>();
        System.out.println("ready");
        System.in.read();
        while (kept.size() < 1000) {
            kept.add(new ClassLoader(null) { Class<?> define() { return defineClass("Verbose$Copy", code, 0, code.length); } }.define());
            ((Runnable) kept.get(kept.size() - 1).getConstructor().newInstance()).run();
        }
        Thread.sleep(Long.MAX_VALUE);
    }
}`, long, &methods, depth)}
}

func TestEndlessLongNamesMeetALimit(t *testing.T) {
	talker, sound := jvmtest.Start(t, jvmtest.Default(t), verbose()), jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	r := record.Start(t, engine.Options{CPUFrequency: 499}, talker, sound)
	heap := liveHeap()
	talker.Send("")
	// The recording keeps every name, as a stuck pipeline would. Each of these samples could add 1.6 MB.
	r.Until("samples past the limit", func() bool { return r.Engine.Stats().UnwindFailures["naming limit"] >= 200 })
	assert.Less(t, liveHeap()-heap, int64(100*mib))
	talker.Kill()
	awaitWholeStacks(r, sound)
}
