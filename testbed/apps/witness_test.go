package apps

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// witness is async-profiler, the independent profiler that ours is compared with.
type witness struct {
	t   *testing.T
	jvm *jvmtest.JVM
}

func (w witness) start(frequency int) {
	w.jvm.AsyncProfiler(fmt.Sprintf("start,event=cpu,cstack=vm,threads,interval=%d", time.Second/time.Duration(frequency)))
}

// stop returns the collapsed stacks: a line has the thread, the frames from the root, and a count.
func (w witness) stop() string {
	file := filepath.Join(w.jvm.Dir, "witness.txt")
	w.jvm.AsyncProfiler("stop,collapsed,threads,sig,ann,file=" + file)
	text, err := os.ReadFile(file)
	require.NoError(w.t, err)
	return string(text)
}

func parseCollapsed(t *testing.T, text, threads string) (p profile) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "["+threads) {
			continue
		}
		end := strings.LastIndexByte(line, ' ')
		count, err := strconv.ParseInt(strings.TrimSpace(line[end:]), 10, 64)
		require.NoError(t, err)
		s := stack{count: count}
		for frame := range strings.SplitSeq(line[:end], ";") {
			// A Java frame ends with how it ran. The kernel's end with k, and native ones with nothing.
			if name, kind, ok := strings.Cut(frame, "_["); ok && kind != "k]" {
				s.methods = append(s.methods, methodOf(name))
			}
		}
		p = append(p, s)
	}
	return p
}
