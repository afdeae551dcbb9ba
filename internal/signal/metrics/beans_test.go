package metrics

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// beans is what the JVM says of itself.
type beans struct {
	Pools   []model.MemoryPool
	Buffers []model.BufferPool
	Files   *model.FileDescriptors
	Threads []struct {
		Name, State   string
		ID, Allocated int64
		Daemon        bool
		Priority      int
	}
	ThreadCount, Loaded, Unloaded, JITMillis, CPUNanos, Processors, Allocated int64
}

type symbolMap map[string]uintptr

func (s symbolMap) Lookup(name string) (remote.Address, bool) {
	address, ok := s[name]
	return remote.Address(address), ok
}

// subject is testbed/java/Beans.java, running.
type subject struct {
	*jvmtest.JVM
	symbols symbolMap
	asked   int
}

func beansProgram(idleThreads int, flags ...string) jvmtest.Program {
	return jvmtest.Program{Main: "Beans", Args: []string{strconv.Itoa(idleThreads)}, Flags: append([]string{"-Xmx128m"}, flags...)}
}

func start(t testing.TB, jdk jvmtest.JDK, program jvmtest.Program) *subject {
	t.Helper()
	jvm := jvmtest.Start(t, jdk, program)
	return &subject{JVM: jvm, symbols: jvm.LibJVMSymbols()}
}

// strip leaves the symbols that a stripped libjvm has.
func (s *subject) strip() {
	for name := range s.symbols {
		if !strings.HasPrefix(name, "gHotSpotVM") {
			delete(s.symbols, name)
		}
	}
}

func (s *subject) open(t testing.TB, options Options) *Reader {
	t.Helper()
	vm, err := hotspot.Open(s.Memory(), s.symbols)
	require.NoError(t, err)
	proc, err := procfs.NewProc(s.PID)
	require.NoError(t, err)
	return New(vm, proc, options)
}

func (s *subject) ask(t testing.TB) beans {
	t.Helper()
	s.asked++
	question := fmt.Sprintf("beans-%d", s.asked)
	s.Send(question)
	var answer beans
	require.NoError(t, json.Unmarshal([]byte(s.Await(question+" ")), &answer))
	return answer
}
