package store

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// maxEventText is where an event's text is cut, in characters.
	maxEventText = 2000
	// pausesPerSecond is how many of a JVM's pauses in one second are stored individually. It limits what a day's
	// timeline has to read.
	pausesPerSecond = 5
)

// EventKind says what an event is. Its values are stored in files.
type EventKind string

// The kinds of event.
const (
	// Pause has its duration as its value, and its cause in the first line of its text.
	Pause EventKind = "pause"
	// ShortPauses is the sum of those pauses of one second that are not stored individually.
	ShortPauses EventKind = "pauses"
	// PausedTotal is a reading of the cumulative time in safepoints. See Event.Counter. Like HeapUsed, it is derived from
	// a file of metrics.
	PausedTotal EventKind = "paused_total"
	// HeapUsed has bytes for a value.
	HeapUsed    EventKind = "heap"
	Start       EventKind = "start"
	Exit        EventKind = "exit"
	Deadlock    EventKind = "deadlock"
	OutOfMemory EventKind = "out_of_memory"
	OOMKill     EventKind = "oom_kill"
)

// Event is the part of a span, a log record or a metric that a timeline needs.
type Event struct {
	Service string
	model.JVMID
	Kind  EventKind
	At    time.Time
	Value int64
	Text  string
}

const estimatedSuffix = " estimated"

// Counter returns the time from which a cumulative event counts, and whether its value holds estimates.
func (e Event) Counter() (since index.Millis, estimated bool) {
	text, estimated := strings.CutSuffix(e.Text, estimatedSuffix)
	millis, _ := strconv.ParseInt(text, 10, 64) // Without it, the count began at an unknown time.
	return index.Millis(millis), estimated
}

// timelineEvents returns the marks that a report puts on the timeline: pauses, starts, exits, deadlocks and lack of memory.
func timelineEvents(logs []model.Log, pauses []model.Pause) []Event {
	events := slices.Concat(pauseEvents(pauses), logEvents(logs))
	for i := range events {
		events[i].Text = fmt.Sprintf("%.*s", maxEventText, events[i].Text)
	}
	return events
}

func logEvents(logs []model.Log) (events []Event) {
	for _, record := range logs {
		name, ours := strings.CutPrefix(record.Name, "jvm.")
		if kind := EventKind(name); ours && slices.Contains([]EventKind{Start, Exit, Deadlock, OutOfMemory, OOMKill}, kind) {
			events = append(events, Event{Kind: kind, At: record.Time, Text: record.Message})
		}
	}
	return events
}

// pauseEvents keeps the longest pauses of each second, and the sum of the others.
func pauseEvents(pauses []model.Pause) (events []Event) {
	slices.SortFunc(pauses, func(a, b model.Pause) int {
		return cmp.Or(cmp.Compare(a.Start.Unix(), b.Start.Unix()), cmp.Compare(b.Duration(), a.Duration()))
	})
	rank := 0
	for i, pause := range pauses {
		rank++
		if i == 0 || pause.Start.Unix() != pauses[i-1].Start.Unix() {
			rank = 0
		}
		switch length := int64(pause.Duration()); {
		case rank < pausesPerSecond:
			events = append(events, Event{Kind: Pause, At: pause.Start, Value: length, Text: describePause(pause)})
		case rank == pausesPerSecond:
			events = append(events, Event{Kind: ShortPauses, At: pause.Start.Truncate(time.Second), Value: length})
		default:
			events[len(events)-1].Value += length
		}
	}
	return events
}

func describePause(pause model.Pause) string {
	lines := []string{pause.Cause()}
	for _, detail := range [][2]string{{"Collector", pause.Collector()}, {"Operation", pause.Operation()}, {"Asked for by", pause.Requester()}} {
		if detail[1] != "" && detail[1] != lines[0] {
			lines = append(lines, detail[0]+": "+detail[1])
		}
	}
	if pause.Sync != nil {
		lines = append(lines, fmt.Sprintf("Time to safepoint: %.1f ms", pause.TimeToSafepoint().Seconds()*1000))
	}
	return strings.Join(lines, "\n")
}
