package events

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// A thread can lose its CPU between a probe and the JVM's own reading of the clock, so no span need last as long
// as the log says. But the thread writes some lines before a probe and some after, whatever the load, and their
// times hold in both ends of every span.

func logFlags(jdk jvmtest.JDK) []string {
	if jdk.Version == 8 {
		return []string{"-Xloggc:gc.log", "-XX:+PrintGCApplicationStoppedTime"}
	}
	return []string{"-Xlog:gc,gc+phases,gc+phases+start,gc+marking,gc+ref=debug,safepoint,vmoperation=debug,vmthread=debug:file=gc.log:timenanos,tags"}
}

type logLine struct {
	at time.Time
	// text has the tags, a space and the message.
	text string
}

type gcLog []logLine

// bootTime is when the monotonic clock was 0. A reading can only be late, so the earliest is the best.
func bootTime(t *testing.T) time.Time {
	readings := make([]time.Time, 100)
	for i := range readings {
		var monotonic unix.Timespec
		err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &monotonic)
		readings[i] = time.Now().Round(0).Add(-time.Duration(monotonic.Nano()))
		require.NoError(t, err)
	}
	return slices.MinFunc(readings, time.Time.Compare)
}

func parseLog(t *testing.T, text string) (log gcLog) {
	boot := bootTime(t)
	for _, match := range regexp.MustCompile(`(?m)^\[(\d+)ns\]\[([\w,]+) *\] (.*)$`).FindAllStringSubmatch(text, -1) {
		nanoseconds, err := strconv.ParseInt(match[1], 10, 64)
		require.NoError(t, err)
		log = append(log, logLine{boot.Add(time.Duration(nanoseconds)), match[2] + " " + match[3]})
	}
	return log
}

func (l gcLog) matching(pattern string) gcLog {
	wanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(l), func(line logLine) bool { return !wanted.MatchString(line.text) })
}

// before is the time of the last line up to a moment, and after that of the first from then on, or else now.
func (l gcLog) before(t *testing.T, moment time.Time) time.Time {
	i, _ := slices.BinarySearchFunc(l, moment.Add(1), logLine.compare)
	require.Positive(t, i)
	return l[i-1].at
}

func (l gcLog) after(moment time.Time) time.Time {
	if i, _ := slices.BinarySearchFunc(l, moment, logLine.compare); i < len(l) {
		return l[i].at
	}
	return time.Now()
}

func (l logLine) compare(moment time.Time) int { return l.at.Compare(moment) }

// between allows only for the two conversions from the monotonic clock.
func between(t *testing.T, earliest, edge, latest time.Time, what string, line logLine) {
	t.Helper()
	const conversion = 50 * time.Microsecond
	assert.WithinRange(t, edge, earliest.Add(-conversion), latest.Add(conversion), "%s of %q", what, line.text)
}

func loggedDuration(t *testing.T, text, pattern, unit string) time.Duration {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(t, match, text)
	logged, err := time.ParseDuration(match[1] + unit)
	require.NoError(t, err)
	return logged
}

// agreement compares the durations of one sort of span with the log's. An error of ours would be in all of them,
// while the load spoils about one in fifty.
type agreement struct{ ours, logged []time.Duration }

func (a *agreement) add(span model.Span, logged time.Duration) {
	a.ours, a.logged = append(a.ours, took(span)), append(a.logged, logged)
}

func (a *agreement) check(t *testing.T, what string) {
	for i, logged := range a.logged {
		if (a.ours[i] - logged).Abs() <= max(500*time.Microsecond, logged/20) {
			return
		}
	}
	t.Errorf("no %s is within 0.5 ms or 5%% of the log: %v, logged %v", what, a.ours, a.logged)
}

func checkLog(t *testing.T, s gcSubject, o observation) {
	text, err := os.ReadFile(filepath.Join(s.Dir, "gc.log"))
	require.NoError(t, err)
	if s.JDK.Version == 8 {
		checkPausesOfJDK8(t, o, string(text))
		return
	}
	log := parseLog(t, string(text))
	if !s.concurrent() || s.symbols && s.JDK.Version >= 17 {
		checkPauses(t, s, o, log)
	}
	if s.collector == "G1Cycles" {
		checkCycles(t, o, log)
	}
	if s.JDK.Version >= 17 {
		checkSafepoints(t, s, o, log)
	}
}

// This log has no fine times, but says how long the safepoint around each pause took.
func checkPausesOfJDK8(t *testing.T, o observation, log string) {
	pauses := regexp.MustCompile(`GC.*, [\d.]+ secs\]`).FindAllStringIndex(log, -1)
	spans := o.spansOf("jvm.gc", "jvm.gc.pause", "true")
	require.Len(t, spans, len(pauses), log)
	var durations agreement
	for i, span := range spans {
		rest := log[pauses[i][0]:]
		assert.LessOrEqual(t, took(span), loggedDuration(t, rest, `stopped: ([\d.]+)`, "s"))
		durations.add(span, loggedDuration(t, rest, `([\d.]+) secs\]`, "s"))
	}
	durations.check(t, "pause")
}

const (
	operationBegins = `^vmoperation begin `
	operationEnds   = `^vmoperation end `
)

// collectionOf is a pattern for the label that all lines of one collection have.
func collectionOf(line logLine) string { return regexp.QuoteMeta(strings.Fields(line.text)[1]) }

// checkPauses holds each pause inside its VM operation, and around every line about the collector's work.
func checkPauses(t *testing.T, s gcSubject, o observation, log gcLog) {
	pauses := log.matching(`^gc(,phases)? GC\(\d+\) ([yYO]: )?Pause .* [\d.]+ms$`)
	if s.JDK.Version < 21 {
		// No MXBean counts these there, so they are VM operations alone.
		pauses = slices.DeleteFunc(pauses, func(line logLine) bool {
			return strings.Contains(line.text, "Pause Remark") || strings.Contains(line.text, "Pause Cleanup")
		})
	}
	spans := o.spansOf("jvm.gc", "jvm.gc.pause", "true")
	require.Len(t, spans, len(pauses), "%v", pauses)
	begins, ends := log.matching(operationBegins), log.matching(operationEnds)
	var durations agreement
	for i, pause := range pauses {
		begin, end := begins.before(t, pause.at), ends.after(pause.at)
		firstWork, lastWork := pause.at, begin
		for _, work := range log.matching(`^gc,(ref|phases,start) ` + collectionOf(pause)) {
			if !s.concurrent() && work.at.After(begin) && work.at.Before(pause.at) {
				firstWork, lastWork = slices.MinFunc([]time.Time{firstWork, work.at}, time.Time.Compare), work.at
			}
		}
		between(t, begin, spans[i].Start, firstWork, "the start", pause)
		between(t, lastWork, spans[i].End, end, "the end", pause)
		durations.add(spans[i], loggedDuration(t, pause.text, `([\d.]+)ms$`, "ms"))
	}
	durations.check(t, "pause")
}

// checkCycles holds each cycle around its phases, and after the start of the pause that began it.
func checkCycles(t *testing.T, o observation, log gcLog) {
	cycles, spans := log.matching(`Concurrent (Mark )?Cycle [\d.]+ms$`), o.spansOf("jvm.gc.concurrent_cycle")
	require.GreaterOrEqual(t, len(cycles), 2)
	require.Len(t, spans, len(cycles))
	for i, cycle := range cycles {
		phases := log.matching(`^gc,marking ` + collectionOf(cycle))
		require.NotEmpty(t, phases)
		starter := log.matching(`Pause Young \(Concurrent Start\)`).before(t, phases[0].at)
		between(t, log.matching(operationBegins).before(t, starter), spans[i].Start, phases[0].at, "the start", cycle)
		between(t, phases[len(phases)-1].at, spans[i].End, cycle.at, "the end", cycle)
	}
}

// checkSafepoints compares from the end, since the log starts before the probes were attached.
func checkSafepoints(t *testing.T, s gcSubject, o observation, log gcLog) {
	spans, logged := o.spansOf("jvm.safepoint"), log.matching(`^safepoint Safepoint "`)
	require.NotEmpty(t, spans)
	require.LessOrEqual(t, len(spans), len(logged))
	announcements, begins := log.matching(`^vmthread \w+ing +safepoint VM operation`), log.matching(operationBegins)
	var totals, syncs agreement
	for i, line := range logged[len(logged)-len(spans):] {
		span, announced := spans[i], announcements.before(t, line.at)
		total, reaching := loggedDuration(t, line.text, `Total: (\d+)`, "ns"), loggedDuration(t, line.text, `Reaching safepoint: (\d+)`, "ns")
		reached := begins.after(announced)
		between(t, announced, span.Start, reached, "the start", line)
		between(t, line.at, span.End, announcements.after(line.at), "the end", line)
		totals.add(span, total)
		var operations []string
		for _, child := range o.spans {
			if child.Parent == span.ID && child.Name == "jvm.safepoint.sync" {
				// These probes lie outside the JVM's own timers.
				between(t, span.Start.Add(reaching), child.End, reached, "the synchronization", line)
				assert.GreaterOrEqual(t, took(span), total, line.text)
				syncs.add(child, reaching)
			} else if child.Parent == span.ID {
				operations = append(operations, value(child.Attributes, "jvm.vm_operation.name"))
			}
		}
		assert.Equal(t, []string{strings.Split(line.text, `"`)[1]}, operations)
	}
	totals.check(t, "safepoint")
	if s.symbols {
		syncs.check(t, "synchronization")
	}
}
