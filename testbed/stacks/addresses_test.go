package stacks

import (
	"bytes"
	"debug/elf"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// offsetsOf returns where in a file its functions of one name begin.
func offsetsOf(t *testing.T, path, name string) (offsets []model.Address) {
	t.Helper()
	contents, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := elf.NewFile(bytes.NewReader(contents))
	require.NoError(t, err)
	symbols, err := file.Symbols()
	require.NoError(t, err)
	for _, symbol := range symbols {
		if symbol.Name == name {
			section := file.Sections[symbol.Section]
			offsets = append(offsets, model.Address(symbol.Value-section.Addr+section.Offset))
		}
	}
	return offsets
}

func TestProfilesRevealNoLoadAddress(t *testing.T) {
	const larger = 1 << 30
	jdk := jvmtest.Version(t, 21)
	jvm := jvmtest.Start(t, jdk, jvmtest.Known("handles", "-Xmx64m"))
	r := record.Start(t, engine.Options{CPUFrequency: 499, WallFrequency: 5}, jvm)
	r.CPU(jvm.PID, "work", 100)
	r.Until("wall samples", func() bool { return r.Samples(jvm.PID, model.Wall).With("java.lang.Thread.run").Count() > 0 })

	var inLibJVM *model.Location
	for _, sample := range slices.Concat(r.Samples(jvm.PID, model.CPU), r.Samples(jvm.PID, model.Wall)) {
		for _, location := range sample.Stack {
			require.Less(t, location.Address, model.Address(larger))
			for _, line := range location.Lines {
				require.NotRegexp(t, "0x[0-9a-f]{8}", line.Function.Name+line.Function.SystemName)
			}
			if location.Kind != model.Native {
				continue
			}
			require.Equal(t, model.Address(location.Mapping.FileOffset), location.Mapping.Start)
			require.Less(t, location.Mapping.Limit, model.Address(larger))
			if len(location.Lines) > 0 && location.Lines[0].Function.Name == "Thread::call_run" {
				inLibJVM = location
			}
		}
	}
	require.NotNil(t, inLibJVM)
	assert.Contains(t, offsetsOf(t, jdk.LibJVM(t), inLibJVM.Lines[0].Function.SystemName), inLibJVM.Address)
}
