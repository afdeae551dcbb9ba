package tracer

import (
	"errors"
	"iter"
	"slices"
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
	reads   int
}

func tracedJVM() *fakeJVM {
	names := []string{threadClass, localClass, mapClass, entryClass, stringClass, storageClass, keyClass}
	for name := range steps {
		names = append(names, name)
	}
	return &fakeJVM{names: names, hash: 7}
}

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
	for i, field := range slices.Concat(steps[unshaded(name)].fields, []string{storageField, keyField, "threadLocals", "table", "value", "referent", "threadLocalHashCode"}) {
		fields[field] = remote.Offset(12 + 4*i)
	}
	return oops.Class{Name: name, Fields: fields, Statics: 0x1000}, nil
}

func (f *fakeJVM) StaticInt(remote.Address, remote.Offset, remote.Offset) (int32, error) {
	return f.hash, nil
}

func storagesAfter(t *testing.T, s *Search, wait time.Duration) []Hash {
	time.Sleep(wait)
	s.Update()
	layout, err := s.Layout()
	require.NoError(t, err)
	return layout.Storages
}

func TestAnUpdateReadsOnlyNewClasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := tracedJVM()
		s := NewSearch(jvm)
		assert.Equal(t, []Hash{7}, storagesAfter(t, s, 0))
		jvm.reads, jvm.hash, jvm.names = 0, 8, append(jvm.names, agentPackages+"context.ThreadLocalContextStorage")
		assert.Equal(t, []Hash{8, 7}, storagesAfter(t, s, time.Second))
		assert.Equal(t, 2, jvm.reads)
	})
}

func TestAClassThatWasMissedIsFoundLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := tracedJVM()
		jvm.failing = threadClass
		s := NewSearch(jvm)
		s.Update()
		_, err := s.Layout()
		assert.ErrorIs(t, err, ErrNoTracer)
		jvm.failing = ""
		assert.Equal(t, []Hash{7}, storagesAfter(t, s, time.Second))
	})
}

func TestARedeployedTracerIsFoundAtTheSameAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jvm := tracedJVM()
		s := NewSearch(jvm)
		assert.Equal(t, []Hash{7}, storagesAfter(t, s, 0))
		jvm.hash = 9
		assert.Equal(t, []Hash{9}, storagesAfter(t, s, time.Minute))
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
