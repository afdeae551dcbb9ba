package cli_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// jfrRow is what a reader found: a type of event, the frames from the root and a class, and bytes, nanoseconds or a count.
type jfrRow struct {
	names []string
	value int64
}

type jfrRows []jfrRow

// total adds up the rows that have, for each suffix, a name that ends in it.
func (rows jfrRows) total(suffixes ...string) (total int64) {
	for _, row := range rows {
		if !slices.ContainsFunc(suffixes, func(suffix string) bool {
			return !slices.ContainsFunc(row.names, func(name string) bool { return strings.HasSuffix(name, suffix) })
		}) {
			total += row.value
		}
	}
	return total
}

func parseRows(t *testing.T, prefix, text string) (rows jfrRows) {
	t.Helper()
	for line := range strings.Lines(text) {
		space := strings.LastIndex(line, " ")
		value, err := strconv.ParseInt(strings.TrimSpace(line[space:]), 10, 64)
		require.NoError(t, err, line)
		rows = append(rows, jfrRow{strings.Split(prefix+line[:space], ";"), value})
	}
	return rows
}

func runReader(t *testing.T, tool string, args ...string) string {
	t.Helper()
	reader := exec.CommandContext(t.Context(), jvmtest.Default(t).Tool(tool), args...)
	var complaints buffer
	reader.Env, reader.Stderr = append(os.Environ(), "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"), &complaints
	output, err := reader.Output()
	require.NoError(t, err, "%v: %s", reader.Args, &complaints)
	return string(output)
}

type jfrName struct{ Name string }

// jfrEvent is an event as `jfr print --json` gives it.
type jfrEvent struct {
	Type   string
	Values struct {
		StartTime                  time.Time
		Duration, Name, Cause      string
		Port                       int64
		Path                       string
		EventThread, PreviousOwner struct{ JavaName string }
		// Weight is bytes or a duration, and Address a number or a peer.
		Weight, Address                        json.RawMessage
		ObjectClass, MonitorClass, ParkedClass jfrName
		StackTrace                             struct {
			Frames []struct {
				Method struct {
					Name string
					Type jfrName
				}
			}
		}
	}
}

func parseISODuration(t *testing.T, text string) time.Duration {
	t.Helper()
	duration, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(text, "PT")))
	require.NoError(t, err)
	return duration
}

func (e *jfrEvent) duration(t *testing.T) time.Duration {
	return parseISODuration(t, e.Values.Duration)
}

func readWithJDK(t *testing.T, path string) (events []jfrEvent, rows jfrRows) {
	t.Helper()
	events = decode[struct{ Recording struct{ Events []jfrEvent } }](t, runReader(t, "jfr", "print", "--json", "--stack-depth", "8192", path)).Recording.Events
	asSource := strings.NewReplacer("/", ".", "[J", "long[]")
	for _, event := range events {
		values, row := event.Values, jfrRow{[]string{event.Type}, 1}
		for _, frame := range slices.Backward(values.StackTrace.Frames) {
			row.names = append(row.names, asSource.Replace(frame.Method.Type.Name)+"."+frame.Method.Name)
		}
		row.names = append(row.names, asSource.Replace(cmp.Or(values.ObjectClass, values.MonitorClass, values.ParkedClass).Name))
		switch event.Type {
		case "jdk.ObjectAllocationSample":
			row.value = decode[int64](t, string(values.Weight))
		case "jvmtap.LockOwnerSample":
			row.value = int64(parseISODuration(t, decode[string](t, string(values.Weight))))
		case "jdk.JavaMonitorEnter", "jdk.ThreadPark", "jdk.ThreadSleep", "jdk.SocketRead", "jdk.FileForce", "jvmtap.Wait":
			row.value = int64(event.duration(t))
		}
		rows = append(rows, row)
	}
	return events, rows
}

func readWithMissionControl(t *testing.T, path string) jfrRows {
	t.Helper()
	jars := jvmtest.Jars(t, "jfr-readers")
	classpath := append(jars, jvmtest.Classes(t, jvmtest.Default(t), "MissionControl", jars...))
	return parseRows(t, "", runReader(t, "java", "-cp", strings.Join(classpath, ":"), "MissionControl", path))
}

// readWithConverter has no pauses, and calls both sorts of wait "lock".
func readWithConverter(t *testing.T, path string) (rows jfrRows) {
	t.Helper()
	classpath, folded := strings.Join(jvmtest.Jars(t, "jfr-readers"), ":"), filepath.Join(t.TempDir(), "folded")
	withoutFrameTypes := strings.NewReplacer("_[0]", "", "_[j]", "", "_[i]", "", "_[k]", "")
	for event, flags := range map[string]string{"jdk.ExecutionSample": "--cpu", "jdk.ObjectAllocationSample": "--alloc --total", "lock": "--lock --total"} {
		runReader(t, "java", slices.Concat([]string{"-cp", classpath, "one.convert.Main", "--dot", "-o", "collapsed"}, strings.Fields(flags), []string{path, folded})...)
		text, err := os.ReadFile(folded)
		require.NoError(t, err)
		rows = append(rows, parseRows(t, event+";", withoutFrameTypes.Replace(string(text)))...)
	}
	return rows
}
