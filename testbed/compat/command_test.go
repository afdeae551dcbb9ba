package compat

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// An unknown command or flag, or a value of the wrong type, fails even beside --help.
func TestCommandsAndFlags(t *testing.T) {
	if *recording {
		record(t, "flags.txt", invocations(t))
	}
	for _, line := range released(t, "flags.txt") {
		output(t, jvmtap(t), append(strings.Fields(line), "--help")...)
	}
}

// invocations reads the help, and uses each flag of each command once.
func invocations(t *testing.T, path ...string) (lines []string) {
	values := map[string]string{"": "", "duration": " 1m30s", "int": " 5", "percent": " 5"}
	help := output(t, jvmtap(t), append(path, "--help")...)
	for _, match := range regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?  `).FindAllStringSubmatch(help, -1) {
		value, known := values[match[3]]
		if !known {
			value = " ."
		}
		for _, name := range match[1:3] {
			if name != "" {
				lines = append(lines, strings.Join(append(path, name), " ")+value)
			}
		}
	}
	if list := regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`).FindStringSubmatch(help); list != nil {
		for line := range strings.Lines(list[1]) {
			lines = append(lines, invocations(t, append(path, strings.Fields(line)[0])...)...)
		}
	}
	return lines
}

func TestJSONFields(t *testing.T) {
	t.Parallel()
	jvmtap(t)
	jdk := jvmtest.Default(t)
	busy := strconv.Itoa(again(t, jdk).PID)
	stuck := strconv.Itoa(jvmtest.Start(t, jdk, jvmtest.Program{Main: "Stuck", Args: []string{"locks"}, Flags: []string{"-Xmx64m"}}).PID)
	for name, args := range map[string][]string{
		"ps":         {"ps"},
		"doctor":     {"doctor", stuck},
		"stack":      {"stack", stuck},
		"heap":       {"heap", stuck},
		"holders":    {"heap", stuck, "--holders"},
		"memory":     {"memory", stuck},
		"report":     {"report", stuck, "--duration=1s"},
		"top":        {"top", busy, "--duration=2s", "--sort=total"},
		"trace":      {"trace", busy, "sleep", "thread", "--stack", "--duration=2s"},
		"trace-list": {"trace", stuck, "--list"},
	} {
		t.Run(name, func(t *testing.T) {
			awaitReleased(t, "json/"+name+".txt", func(seen names) {
				for decoder := json.NewDecoder(strings.NewReader(output(t, jvmtap(t), append(args, "--json")...))); decoder.More(); {
					var document any
					require.NoError(t, decoder.Decode(&document))
					eachLeaf("", document, func(path string, value any) { seen.add(path, fmt.Sprintf("%T", value)) })
				}
			})
		})
	}
	t.Run("record", func(t *testing.T) {
		// Whether there are samples is for other tests: these values must be known.
		folder := t.TempDir()
		output(t, jvmtap(t), "record", busy, "--profile=cpu,alloc,lock,wall", "--format=pprof", "--duration=1s", "--output", folder)
		output(t, jvmtap(t), "record", busy, "--profile=wall", "--format=collapsed", "--duration=1s", "--output", filepath.Join(folder, "folded"))
	})
}
