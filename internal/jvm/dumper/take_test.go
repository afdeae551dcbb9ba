package dumper

import (
	"context"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// buggyMemory panics once it is armed, as a bug in a decoder would.
type buggyMemory struct {
	io.ReaderAt
	armed bool
}

func (m *buggyMemory) ReadAt(p []byte, at int64) (int, error) {
	if m.armed {
		panic("index out of range")
	}
	return m.ReaderAt.ReadAt(p, at)
}

type symbols map[string]uintptr

func (s symbols) Lookup(name string) (remote.Address, bool) {
	address, ok := s[name]
	return remote.Address(address), ok
}

func TestAPanicWhileThreadNamesAreReadIsAnError(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Names"})
	memory := &buggyMemory{ReaderAt: jvm.Memory()}
	vm, err := hotspot.Open(memory, symbols(jvm.LibJVMSymbols()))
	require.NoError(t, err)
	threads, err := vm.JavaThreads.List()
	require.NoError(t, err)
	identities, err := startReadingIdentities(vm, threads)()
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(threads, func(thread javathread.Thread) bool { return identities[thread].name == "café" }))

	memory.armed = true
	_, err = startReadingIdentities(vm, threads)()
	assert.ErrorIs(t, err, observed.ErrPanic)
}

type programs struct{ closed bool }

func (p *programs) Close() error {
	p.closed = true
	return nil
}

func TestACancelledDumpDoesNotWaitForTheVerifier(t *testing.T) {
	for timeout, want := range map[time.Duration]error{time.Second: context.DeadlineExceeded, time.Hour: nil} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			loaded, began := &programs{}, time.Now()
			_, err := startLoading(func() (*programs, error) {
				time.Sleep(time.Minute)
				return loaded, nil
			})(ctx)
			assert.Equal(t, want, err)
			assert.Equal(t, min(timeout, time.Minute), time.Since(began))
			time.Sleep(time.Minute)
			synctest.Wait()
			assert.Equal(t, want != nil, loaded.closed, "only programs that nobody took are closed")
		})
	}
}

func TestACancelledConfirmationReadsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Empty(t, new(Detector).Confirm(ctx, [][]*threaddump.Thread{{{Address: 8}, {Address: 16}}}))
}
