package apps

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const witnessLibrary = "libasyncProfiler.so"

// witness is async-profiler, which the first command loads into a running JVM.
type witness struct {
	t       *testing.T
	jvm     *jvmtest.JVM
	library string
}

func newWitness(t *testing.T, jvm *jvmtest.JVM) witness {
	jar, err := zip.OpenReader(jvmtest.Jars(t, "async-profiler")[0])
	require.NoError(t, err)
	defer jar.Close()
	library, err := fs.ReadFile(jar, "linux-x64/"+witnessLibrary)
	require.NoError(t, err)
	w := witness{t, jvm, filepath.Join(jvm.Dir, witnessLibrary)}
	require.NoError(t, os.WriteFile(w.library, library, 0o755))
	return w
}

func (w witness) command(command string) {
	w.t.Helper()
	require.Contains(w.t, w.jvm.Jcmd(fmt.Sprintf("JVMTI.agent_load %s %q", w.library, command)), "return code: 0", "%q", w.jvm.Lines())
}

func (w witness) start(frequency int) {
	w.command(fmt.Sprintf("start,event=cpu,cstack=vm,threads,interval=%d", time.Second/time.Duration(frequency)))
}

// stop returns the collapsed stacks: a line has the thread, the frames from the root, and a count.
func (w witness) stop() string {
	file := filepath.Join(w.jvm.Dir, "witness.txt")
	w.command("stop,collapsed,threads,sig,ann,file=" + file)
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
