// Package check defines what a check of a diagnosis is: the JVM and the time that it is asked about, and the findings
// that it answers with. It also has the sums and words that checks share.
package check

import (
	"context"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Name is a check's public name.
type Name string

// The names of the checks that those of other packages explain, or are explained by.
const (
	Stopped    Name = "stopped"
	Deadlock   Name = "deadlock"
	Stall      Name = "stall"
	HeldLock   Name = "held_lock"
	StuckPool  Name = "stuck_pool"
	Throttling Name = "throttling"
	Starvation Name = "starvation"
	Pauses     Name = "pauses"
	Lock       Name = "lock"
	Queue      Name = "queue"
	Exceptions Name = "exceptions"
	Allocation Name = "allocation"
	Burst      Name = "burst"
	CPU        Name = "cpu"

	Heap            Name = "heap"
	OutOfMemory     Name = "out_of_memory"
	ContainerMemory Name = "container_memory"
	NativeGrowth    Name = "native_growth"
	Metaspace       Name = "metaspace"
	CodeCache       Name = "code_cache"
)

// The keys of the findings of Heap.
const (
	FullHeap   = "full"
	RisingHeap = "rising"
)

// Harm orders the alarms that do not explain each other.
type Harm int

// The harms, the worst first.
const (
	StopsWork Harm = iota
	NearsLimit
	LosesTime
	Wastes
)

// Scope says which parts of a range a check is asked about.
type Scope int

const (
	// WholeRange is for events, limits and trends. The range may be a day, so the check reads stacks only through
	// Subject.During or Subject.End.
	WholeRange Scope = iota
	// Stretches is for rates and shares, which a long range would average away. The check is asked about each of the
	// range's worst minutes, and about its last. A range of up to two minutes is one stretch.
	Stretches
)

// Signal is the name of a profile or an event.
type Signal string

// Judge answers a check's question. An error says what could not be checked and why, and may come with findings.
type Judge func(context.Context, *Subject) ([]*Finding, error)

// Single adapts a judge that has one finding, or nil.
func Single(judge func(context.Context, *Subject) (*Finding, error)) Judge {
	return func(ctx context.Context, s *Subject) ([]*Finding, error) {
		finding, err := judge(ctx, s)
		if finding == nil {
			return nil, err
		}
		return []*Finding{finding}, err
	}
}

// Check is one question about a JVM.
type Check struct {
	Name  Name
	Harm  Harm
	Scope Scope
	// Needs is the signal without which the check cannot be made, if there is one. Where the recorder knows why the JVM
	// cannot give it, that reason is reported and Judge is not called.
	Needs Signal
	// Cue names a log event around which a stretch is worth a look.
	Cue string
	// Worst, if set, returns a moment of the whole range that is worth one too, or 0.
	Worst func(context.Context, *Subject) (index.Millis, error)
	Judge Judge
	// Explains lists the checks whose findings at the same time are symptoms of an alarm of this one.
	Explains []Name
}

// Finding is an alarm, or something that is worth knowing. Its texts hold a JVM's, and are not yet safe for a terminal or a page.
type Finding struct {
	Check Name `json:"check"`
	Alarm bool `json:"alarm"`
	// Title says what and how much. It starts in lower case, and has no full stop.
	Title string `json:"title"`
	// Evidence says where, in a few short lines.
	Evidence []string `json:"evidence,omitempty"`
	// Estimates lists what in the finding is estimated or guessed rather than measured.
	Estimates []string `json:"estimates,omitempty"`
	// Next is the command to run.
	Next string `json:"next"`
	// Range is the time that the figures are about. A judge may leave it zero for its subject's.
	Range index.Range `json:"range"`
	// Look is where the evidence can be seen, if it is in a profile.
	Look *Pointer `json:"look,omitempty"`

	// Episode is how long the trouble went on, if Range is only its worst stretch. The diagnosis sets it, and the next two.
	Episode index.Range `json:"episode,omitzero"`
	// JVMs have this finding. The figures are the first one's.
	JVMs []model.JVMID `json:"jvms"`
	// Symptoms are the findings that this one explains.
	Symptoms []*Finding `json:"symptoms,omitempty"`

	// Seen is the time from its first sample to its last, if that is known.
	Seen index.Range `json:"-"`
	// Level is the measured value divided by the alarm's threshold. It orders the findings that are not alarms.
	Level float64 `json:"-"`
	// Lost is the share of time that the trouble costs, from 0 to 1. It orders the alarms of one Harm.
	Lost float64 `json:"-"`
	// Key tells apart a check's findings, such as by their peer or pool.
	Key string `json:"-"`
	// Explains adds to the check's own list, and CausedBy makes the same claim from the symptom's side.
	Explains, CausedBy []Claim `json:"-"`
}

// AtLevel returns a new finding, which is an alarm if level is 1 or more.
func AtLevel(level float64, title, next string) *Finding {
	return &Finding{Alarm: level >= 1, Level: level, Title: title, Next: next}
}

// Claim names the other finding of a cause and its symptom. It holds for a finding of the same JVM at the same time.
type Claim struct {
	Check Name
	// Key is the other finding's, or empty for any.
	Key string
	// Shown means that the evidence itself links the two. Such a claim holds even if the cause is no alarm by itself,
	// and the cause then takes its symptom's rank.
	Shown bool
}

// Pointer selects the samples that are a finding's evidence. A filter with the zero value matches everything.
type Pointer struct {
	Type model.ProfileType `json:"type"`
	index.Range
	JVM model.JVMID `json:"jvm"`
	// Thread has * for any text.
	Thread   string          `json:"thread,omitempty"`
	Cause    model.WaitCause `json:"cause,omitempty"`
	Endpoint string          `json:"endpoint,omitempty"`
	// Search is a method or class to light up.
	Search string `json:"search,omitempty"`
}
