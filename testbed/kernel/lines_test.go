//go:build kernel

package kernel_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/unwinder"
)

// The verifier removes the code that it finds unreachable. That of Linux 6.1 can be wrong, when a flag that it once
// knew to be 0 is kept in a register across a call. So each line that the host's kernel keeps must be kept in the guest.
const hostLines = "host-lines"

var programID = regexp.MustCompile(`prog_id:\s+(\d+)`)

// keptLines loads the programs as for the default config, for a thread dump and with everything on.
func keptLines(t *testing.T) (lines []string) {
	for name, options := range map[string]unwinder.Options{
		"default": {CPUFrequency: 19, Probes: true, Faults: true, Unmounted: true, Waits: true, Watchpoints: true, Exits: true},
		"dump":    {Dumps: true, Spans: true},
		"everything": {
			CPUFrequency: 19, WallFrequency: 5, Probes: true, Faults: true, Unmounted: true, Waits: true, Watchpoints: true, Exits: true,
			Times: true, Spans: true, Endpoints: true, Blocks: true,
		},
	} {
		options.MaxDepth = 512
		u, err := unwinder.Load(options)
		require.NoError(t, err)
		for id := range ownPrograms(t) {
			lines = appendLines(t, lines, name, id)
		}
		require.NoError(t, u.Close())
	}
	require.NotEmpty(t, lines)
	return lines
}

func ownPrograms(t *testing.T) map[ebpf.ProgramID]bool {
	paths, err := filepath.Glob("/proc/self/fdinfo/*")
	require.NoError(t, err)
	ids := map[ebpf.ProgramID]bool{}
	for _, path := range paths {
		text, _ := os.ReadFile(path) // One of them was the folder's.
		if match := programID.FindSubmatch(text); match != nil {
			id, err := strconv.ParseUint(string(match[1]), 10, 32)
			require.NoError(t, err)
			ids[ebpf.ProgramID(id)] = true
		}
	}
	return ids
}

func appendLines(t *testing.T, lines []string, config string, id ebpf.ProgramID) []string {
	program, err := ebpf.NewProgramFromID(id)
	require.NoError(t, err)
	defer program.Close()
	info, err := program.Info()
	require.NoError(t, err)
	instructions, err := info.Instructions()
	require.NoError(t, err)
	var function string
	for i := range instructions {
		if begun := btf.FuncMetadata(&instructions[i]); begun != nil {
			function = begun.Name
		}
		// Linux 6.1 lacks the functions of RCU, and does not need them.
		if line, ok := instructions[i].Source().(*btf.Line); ok && line.LineNumber() > 0 && !strings.Contains(line.Line(), "bpf_rcu_read_") {
			lines = append(lines, fmt.Sprintf("%s %s %s %s:%d", config, info.Name, function, filepath.Base(line.FileName()), line.LineNumber()))
		}
	}
	return lines
}

func keepsTheHostsLines(t *testing.T) {
	wanted, err := os.ReadFile("/" + hostLines)
	require.NoError(t, err)
	kept := keptLines(t)
	slices.Sort(kept)
	removed := slices.DeleteFunc(strings.Split(string(wanted), "\n"), func(line string) bool {
		_, found := slices.BinarySearch(kept, line)
		return found
	})
	assert.Empty(t, slices.Compact(removed), "the verifier took these for dead code")
}
