package inlining

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/inlining"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/unwinder"
)

var full = flag.Bool("full", false, "run the oracle, and print the figures of docs/accuracy.md")

// verdict is on the innermost Java frame of a sample. Frames are right if the JVM's own begin with them.
type verdict struct {
	marked bool
	// knownRight is about the frames before the marker, and allRight about those behind it too.
	knownRight, allRight bool
	// nextRight is about the next record, which is the simplest rule.
	nextRight bool
	// doubted says that the JVM's own record is a catch-all, or scrambled.
	doubted bool
	// mistake describes the instruction, where the known frames are wrong.
	mistake string
}

// oracle judges the rule in a JVM that records every instruction, by hiding the extra records from it.
type oracle struct {
	t      *testing.T
	code   *codecache.Resolver
	tables map[codecache.Cookie]*tables
}

type tables struct {
	blind, seeing *inlining.Table
	safepoints    []remote.Address
}

func (o *oracle) tablesOf(n *codecache.NMethod, compilation codecache.Cookie) *tables {
	if o.tables[compilation] == nil {
		body, err := o.code.Body(n)
		if err != nil {
			return nil
		}
		scopesAt := func(pc remote.Address) []codecache.Scope { return o.code.Scopes(n, pc) }
		seeing := inlining.NewTable(&body, n.Tier, scopesAt)
		body.Records = body.Safepoints
		o.tables[compilation] = &tables{inlining.NewTable(&body, n.Tier, scopesAt), seeing, body.Safepoints}
		require.NotNil(o.t, seeing, "%s is too much work", n.Method.Name)
	}
	return o.tables[compilation]
}

// judge returns nil unless the innermost Java frame is compiled.
func (o *oracle) judge(frames []unwinder.Frame) *verdict {
	top := slices.IndexFunc(frames, func(f unwinder.Frame) bool { return f.Kind == unwinder.Compiled || f.Kind == unwinder.Interpreted })
	if top < 0 || frames[top].Kind != unwinder.Compiled {
		return nil
	}
	frame := frames[top]
	n, err := o.code.NMethod(frame.Address, frame.Cookie)
	if err != nil || !n.Exact {
		return nil
	}
	tables := o.tablesOf(n, frame.Cookie)
	if tables == nil {
		return nil
	}
	// inlinedAt returns the methods that are inlined at a record, outermost first.
	inlinedAt := func(record remote.Address) (methods []*codecache.Method) {
		if record == 0 {
			return nil
		}
		for _, scope := range slices.Backward(o.code.Scopes(n, record)) {
			methods = append(methods, scope.Method)
		}
		return methods[1:]
	}
	instruction := tables.blind.Instruction(frame.Address, frame.Interrupted)
	truth := inlinedAt(n.Attribute(instruction))
	right := func(methods []*codecache.Method) bool {
		return slices.Equal(methods, truth[:min(len(methods), len(truth))])
	}
	place := tables.blind.At(frame.Address, frame.Interrupted)
	shown := inlinedAt(place.Record)
	next, _ := slices.BinarySearch(tables.safepoints, instruction+1)
	v := &verdict{
		marked: place.Guessed > 0, knownRight: right(shown[:len(shown)-place.Guessed]), allRight: right(shown),
		nextRight: next == len(tables.safepoints) || right(inlinedAt(tables.safepoints[next])),
		doubted:   tables.seeing.At(frame.Address, frame.Interrupted).Estimated,
	}
	if !v.knownRight && !v.doubted {
		v.mistake = fmt.Sprintf("%s at %s, tier %d: we say%s with %d guessed, the JVM%s",
			n.Method.Name, frame.Address, n.Tier, o.spell(n, place.Record), place.Guessed, o.spell(n, n.Attribute(instruction)))
	}
	return v
}

func (o *oracle) spell(n *codecache.NMethod, record remote.Address) (text string) {
	for _, scope := range slices.Backward(o.code.Scopes(n, record)) {
		text += fmt.Sprintf(" %s@%d", cmp.Or(scope.Method, &codecache.Method{}).Name, scope.BCI)
	}
	return text
}

// tally counts samples by verdict.
type tally map[verdict]int64

func (t tally) count(of func(verdict) bool) (count int64) {
	for v, samples := range t {
		if of(v) {
			count += samples
		}
	}
	return count
}

func (t tally) percent(part, whole func(verdict) bool) float64 {
	return 100 * float64(t.count(func(v verdict) bool { return part(v) && whole(v) })) / float64(t.count(whole))
}

// mistakes lists those that have more than one sample in 200.
func (t tally) mistakes() (text string) {
	for v, samples := range t {
		if v.mistake != "" && 200*samples > t.count(every) {
			text += fmt.Sprintf("%d %s\n", samples, v.mistake)
		}
	}
	return text
}

func every(verdict) bool { return true }

// consult samples a JVM until it ends or there are enough verdicts.
func consult(t *testing.T, jvm *jvmtest.JVM, enough int64) tally {
	const depth = 16
	u, err := unwinder.Load(unwinder.Options{MaxDepth: depth, CPUFrequency: 1999})
	require.NoError(t, err)
	defer u.Close()
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	defer process.Close()
	j, err := observed.Open(t.Context(), observed.NewHost(observed.HostOptions{Unwinder: u, MaxDepth: depth}), process)
	require.NoError(t, err)
	defer j.Close()
	require.NoError(t, j.Watch())
	require.NoError(t, j.Refresh(true))
	code, err := j.VM.Code.NewResolver()
	require.NoError(t, err)

	o, verdicts, total := oracle{t, code, map[codecache.Cookie]*tables{}}, map[unwinder.StackHash]*verdict{}, tally{}
	for total.count(every) < enough && !jvm.Exited() {
		time.Sleep(200 * time.Millisecond)
		counts, err := u.Collect()
		require.NoError(t, err)
		require.NoError(t, u.Drain(func(record unwinder.Record) {
			if v := o.judge(record.Frames); v != nil {
				verdicts[record.Key.Stack] = v
			}
		}))
		for _, count := range counts {
			if v := verdicts[count.Key.Stack]; v != nil {
				total[*v] += count.Count
			}
		}
	}
	return total
}

func TestAccuracyOfInlinedMethods(t *testing.T) {
	if !*full {
		t.Skip("make accuracy runs it")
	}
	jvmtest.RequireRoot(t)
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints")
	for _, program := range []struct {
		name   string
		start  func(*testing.T, jvmtest.JDK) *jvmtest.JVM
		warmUp time.Duration
	}{
		{"Sql", func(t *testing.T, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.SQL(t, jdk, "-Xmx256m") }, 10 * time.Second},
		{"Tomcat", func(t *testing.T, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.Tomcat(t, jdk) }, 15 * time.Second},
		{"Kotlin", func(t *testing.T, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.Kotlin(t, jdk) }, time.Second / 2},
	} {
		for _, jdk := range jvmtest.All(t) {
			t.Run(program.name+"/"+jdk.String(), func(t *testing.T) {
				jvm := program.start(t, jdk)
				jvmtest.Until(t, "the JIT to warm up", func() bool { return observed.CPUTime(model.PID(jvm.PID)) > program.warmUp })
				verdicts := consult(t, jvm, 10_000)
				sound, knownRight := func(v verdict) bool { return !v.doubted }, func(v verdict) bool { return v.knownRight }
				fmt.Printf("%s on %s, %d samples: marked %.0f%%; right: unmarked frames %.1f%%, all frames %.0f%%, the next record %.0f%%; "+
					"doubted %.0f%%, and with them unmarked frames %.1f%%\n", program.name, jdk, verdicts.count(every),
					verdicts.percent(func(v verdict) bool { return v.marked }, every), verdicts.percent(knownRight, sound),
					verdicts.percent(func(v verdict) bool { return v.allRight }, sound), verdicts.percent(func(v verdict) bool { return v.nextRight }, sound),
					100-verdicts.percent(sound, every), verdicts.percent(knownRight, every))
				assert.Greater(t, verdicts.count(sound), int64(1000))
				assert.GreaterOrEqual(t, verdicts.percent(knownRight, sound), 97.0, verdicts.mistakes())
			})
		}
	}
}
