package tracer

import (
	"errors"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// fakeJVM has one list of classes, whose addresses are their indexes in it.
type fakeJVM struct {
	names []string
	hash  int32
	// failing classes cannot be read, and an endless list never gets past its first.
	failing string
	endless bool
	// No class has the field lacking.
	lacking string
	reads   int
}

const threadClass = "java.lang.Thread"

// tracedJVM has the JDK's classes and OpenTelemetry's.
func tracedJVM() *fakeJVM {
	jvm := &fakeJVM{hash: 7}
	for _, name := range slices.Sorted(maps.Keys(wantedClasses)) {
		if strings.HasPrefix(name, "java.") || strings.HasPrefix(name, standardPackages) {
			jvm.names = append(jvm.names, name)
		}
	}
	return jvm
}

// fieldNames are the words in the rows' source, among which are all the fields that they name.
var fieldNames = sync.OnceValue(func() (words []string) {
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, _ := os.ReadFile(file)
		words = append(words, regexp.MustCompile(`\w+`).FindAllString(string(source), -1)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(words)))
})

func (f *fakeJVM) Subclasses(parent oops.Klass) iter.Seq2[oops.Klass, string] {
	return func(yield func(oops.Klass, string) bool) {
		for i := len(f.names); i > 0 && (parent == 0 || f.endless); {
			f.reads++
			if !yield(oops.Klass(i), f.names[i-1]) {
				return
			}
			if !f.endless {
				i--
			}
		}
	}
}

func (f *fakeJVM) Class(klass oops.Klass) (oops.Class, error) {
	name := f.names[klass-1]
	if name == f.failing {
		return oops.Class{}, errors.New("unreadable")
	}
	fields := map[string]remote.Offset{}
	for i, field := range fieldNames() {
		if field != f.lacking {
			fields[field] = remote.Offset(12 + 4*i)
		}
	}
	return oops.Class{Name: name, Fields: fields, Statics: 0x1000}, nil
}

func (f *fakeJVM) StaticInt(remote.Address, remote.Offset, []string) (int32, error) {
	return f.hash, nil
}

// storagesAfter returns the hashes of the ThreadLocals in which the program looks.
func storagesAfter(t *testing.T, s *Search, wait time.Duration) (hashes []int64) {
	time.Sleep(wait)
	s.Update()
	layout, err := s.Layout(Wanted{Spans: true})
	require.NoError(t, err)
	for _, step := range layout.Steps {
		if step.Op == Key {
			hashes = append(hashes, step.Value)
		}
	}
	return hashes
}

func TestAnUpdateReadsOnlyNewClasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := tracedJVM()
		s := NewSearch(jvm)
		assert.Equal(t, []int64{7}, storagesAfter(t, s, 0))
		jvm.reads, jvm.hash, jvm.names = 0, 8, append(jvm.names, agentPackages+otelStorage)
		assert.Equal(t, []int64{8, 7}, storagesAfter(t, s, time.Minute/3))
		assert.Equal(t, 2, jvm.reads)
	})
}

func TestAClassThatWasMissedIsFoundLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := tracedJVM()
		jvm.failing = threadClass
		s := NewSearch(jvm)
		s.Update()
		_, err := s.Layout(Wanted{Spans: true})
		assert.ErrorIs(t, err, ErrNoTracer)
		jvm.failing = ""
		assert.Equal(t, []int64{7}, storagesAfter(t, s, time.Minute/3))
	})
}

func TestARedeployedTracerIsFoundAtTheSameAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := tracedJVM()
		s := NewSearch(jvm)
		assert.Equal(t, []int64{7}, storagesAfter(t, s, 0))
		jvm.hash = 9
		assert.Equal(t, []int64{9}, storagesAfter(t, s, time.Minute))
	})
}

func TestAnEndlessListCostsOneBoundedUpdateAndThenBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := &fakeJVM{names: []string{"java.lang.Enum"}, endless: true}
		s := NewSearch(jvm)
		s.Update()
		time.Sleep(10 * time.Second)
		s.Update()
		assert.InDelta(t, maxEffort, jvm.reads, 2*classEffort)
	})
}

func layoutOf(t *testing.T, jvm *fakeJVM, wanted Wanted) *Layout {
	s := NewSearch(jvm)
	s.Update()
	layout, err := s.Layout(wanted)
	require.NoError(t, err)
	return layout
}

func has(layout *Layout, ops ...Op) bool {
	return slices.ContainsFunc(layout.Steps, func(step Step) bool { return slices.Contains(ops, step.Op) })
}

func TestOnlyWhatIsWantedIsRead(t *testing.T) {
	spans, endpoints := layoutOf(t, tracedJVM(), Wanted{Spans: true}), layoutOf(t, tracedJVM(), Wanted{Endpoints: true})
	assert.True(t, has(spans, TraceHex))
	assert.False(t, has(spans, Method, Route))
	assert.True(t, has(endpoints, Route))
	assert.False(t, has(endpoints, TraceHex, SpanHex, Found))
}

func TestAClassWithOtherFieldsIsLeftUnknown(t *testing.T) {
	jvm := tracedJVM()
	jvm.lacking = "spanId"
	layout := layoutOf(t, jvm, Wanted{Spans: true})
	assert.True(t, has(layout, Unknown))
	assert.False(t, has(layout, TraceHex))
}

func TestEveryTracerAtOnceFitsTheKernel(t *testing.T) {
	jvm := &fakeJVM{names: slices.Sorted(maps.Keys(wantedClasses))}
	for _, name := range jvm.names {
		if strings.HasPrefix(name, standardPackages) {
			jvm.names = append(jvm.names, agentPackages+name, name)
		}
	}
	layout := layoutOf(t, jvm, Wanted{Spans: true, Endpoints: true})
	assert.Equal(t, []string{"Quarkus", "OpenTelemetry", "Datadog", "Brave"}, layout.Tracers)
	assert.LessOrEqual(t, len(layout.Steps), MaxSteps)
	for _, step := range layout.Steps {
		require.True(t, 0 <= step.Next && step.Next < len(layout.Steps), "%+v", step)
	}
}
