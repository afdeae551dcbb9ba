package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// What is kept whole of one report.
const (
	// The log records of one name end at this number, or once they have taken this many bytes.
	logsOfAName     = 32
	logBytesOfAName = 32 << 10
	// maxNames bounds the names of logs, the names of spans, and the causes of pauses.
	maxNames = 64
	// A span or pause is notable if it lasts this long, or has a stack.
	notableSpan = 10 * time.Millisecond
)

// groupBy returns the items by name, in the order of the names.
func groupBy[T model.Log | model.Span | model.Pause](items []T, name func(T) string) (groups [][]T) {
	byName := map[string][]T{}
	for _, item := range items {
		if key := name(item); byName[key] != nil || len(byName) < maxNames {
			byName[key] = append(byName[key], item)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byName)) {
		groups = append(groups, byName[key])
	}
	return groups
}

// logRecords keeps some log records of each name. The last that it keeps counts the others.
func logRecords(logs []model.Log) (records []Record) {
	for _, group := range groupBy(logs, func(l model.Log) string { return l.Name }) {
		bytes := 0
		for i, log := range mostTellingFirst(group) {
			if i == logsOfAName || bytes >= logBytesOfAName {
				records[len(records)-1].Value += int64(len(group) - i)
				break
			}
			record := recordOfLog(log)
			records, bytes = append(records, record), bytes+record.Size()
		}
	}
	return records
}

// mostTellingFirst orders log records by severity, and puts those that repeat a message after those that do not.
func mostTellingFirst(logs []model.Log) []model.Log {
	var first, repeats []model.Log
	seen := map[string]bool{}
	for _, log := range logs {
		if seen[log.Message] {
			repeats = append(repeats, log)
		} else {
			first, seen[log.Message] = append(first, log), true
		}
	}
	logs = append(first, repeats...)
	slices.SortStableFunc(logs, func(a, b model.Log) int { return cmp.Compare(b.Severity, a.Severity) })
	return logs
}

// pauseRecords keeps the longest notable pause of each cause, and the one whose threads were the slowest to stop.
func pauseRecords(pauses []model.Pause) (records []Record) {
	notable := slices.DeleteFunc(slices.Clone(pauses), func(p model.Pause) bool { return p.Duration() < notableSpan && p.RequesterStack() == "" })
	if len(notable) == 0 {
		return nil
	}
	for _, group := range groupBy(notable, model.Pause.Cause) {
		p := slices.MaxFunc(group, func(a, b model.Pause) int { return cmp.Compare(a.Duration(), b.Duration()) })
		records = append(records, recordOfSpans(PauseRecord, p.Cause(), p.Duration(), p.Spans()))
	}
	p := slices.MaxFunc(notable, func(a, b model.Pause) int { return cmp.Compare(a.TimeToSafepoint(), b.TimeToSafepoint()) })
	if p.TimeToSafepoint() >= notableSpan {
		records = append(records, recordOfSpans(SlowStopRecord, p.Cause(), p.TimeToSafepoint(), p.Spans()))
	}
	return records
}

// spanRecords keeps the longest notable span of each name, except for those of pauses, and the waits that off_cpu has.
func spanRecords(spans []model.Span, pauses []model.Pause) (records []Record) {
	paused := map[model.TraceID]bool{}
	for _, p := range pauses {
		paused[p.Trace] = true
	}
	notable := slices.DeleteFunc(slices.Clone(spans), func(s model.Span) bool {
		return paused[s.Trace] || s.Attribute(model.WaitCauseKey).Text != "" || s.Duration() < notableSpan && s.Attribute("code.stacktrace").Text == ""
	})
	for _, group := range groupBy(notable, func(s model.Span) string { return s.Name }) {
		s := slices.MaxFunc(group, func(a, b model.Span) int { return cmp.Compare(a.Duration(), b.Duration()) })
		records = append(records, recordOfSpans(SpanRecord, s.Name, s.Duration(), []model.Span{s}))
	}
	return records
}
