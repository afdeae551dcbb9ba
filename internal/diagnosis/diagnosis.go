// Package diagnosis says what is wrong with a service in a range of time, from stored data alone: where its threads' time
// went, what changed, and ranked findings in which causes come before their symptoms. The command and the viewer both ask it.
package diagnosis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Request says what to diagnose.
type Request struct {
	Service string
	index.Range
	// JVM is zero for all of the service's, and may have only a PID.
	JVM model.JVMID
	// Directory is the folder to name in a command that shows stored profiles. Without it, the command records new ones.
	Directory string
	// Missing is what only a live recording knows: why the JVM cannot give a signal.
	Missing map[check.Signal]error
}

var errNothingSeen = errors.New("no JVM was observed in this range")

// Diagnose runs every check. It reads the stacks of a few minutes at most, however long the range is.
func Diagnose(ctx context.Context, catalog *store.Catalog, request Request) (*Result, error) {
	reader, err := query.Open(catalog, request.Service, query.Checks, index.Range{From: request.From - longestBaseline, To: request.To})
	if err != nil {
		return nil, err
	}
	source := &check.Source{Service: request.Service, Reader: reader, Missing: request.Missing, Directory: request.Directory}
	logs, err := reader.Logs(ctx, query.Query{Range: request.Range, JVM: request.JVM})
	if err != nil {
		return nil, err
	}
	jvms, omitted, err := findJVMs(ctx, source, request, logs.Records)
	if err != nil {
		return nil, err
	}
	stretches, peaks, err := chooseStretches(ctx, jvms)
	if err != nil {
		return nil, err
	}
	result := newResult(request, jvms)
	if err := result.addTime(ctx, reader, request); err != nil {
		return nil, err
	}
	e := examination{found: map[check.Name]bool{}, unchecked: map[check.Name]error{}}
	for _, jvm := range jvms {
		e.run(ctx, check.WholeRange, stretch{Subject: jvm.Subject})
	}
	var changes []Change
	for _, s := range stretches {
		e.run(ctx, check.Stretches, s)
		changes = append(changes, changesIn(ctx, s)...)
		if cpu, err := s.Profile(ctx, model.CPU); err == nil {
			result.Samples += int64(math.Round(cpu.Count()))
		}
		if len(stretches) > 1 {
			source.ForgetProfiles()
		}
	}
	if result.Changes, err = listChanges(ctx, reader, request, jvms, changes); err != nil {
		return nil, err
	}
	result.Findings = rank(e.findings)
	result.Partial = partialOf(jvms, stretches)
	result.conclude(e, slices.Concat(unexaminedPeaks(peaks, stretches), dropGaps(logs.Records), unobserved(jvms), gaps(omitted, result.damage)))
	return result, ctx.Err()
}

// busyAtStart lists the checks that any large application trips while it loads and compiles its code.
var busyAtStart = []check.Name{check.CPU, check.Throttling, check.Starvation, check.Allocation, check.Exceptions, check.Lock}

// startUpLevel ranks their findings low.
const startUpLevel = 0.05

// isStartUp reports whether a stretch is the peak of a JVM's first minutes, which ended by itself.
func (s stretch) isStartUp() bool {
	const latestEnd index.Millis = 300_000
	return s.beganInStartUp && s.episode.To < min(index.At(s.Resource.StartTime)+latestEnd, s.Ended-minStretch)
}

// examination gathers the answers of the checks.
type examination struct {
	findings []*ranked
	found    map[check.Name]bool
	// unchecked has each check's first error.
	unchecked map[check.Name]error
}

func (e *examination) run(ctx context.Context, scope check.Scope, s stretch) {
	for row, c := range Checks {
		if c.Scope != scope || ctx.Err() != nil {
			continue
		}
		var findings []*check.Finding
		err := s.Missing[c.Needs]
		if err == nil {
			findings, err = c.Judge(ctx, s.Subject)
		}
		e.unchecked[c.Name] = cmp.Or(e.unchecked[c.Name], err)
		for _, finding := range findings {
			finding.Check, finding.JVMs, finding.Range = c.Name, []model.JVMID{s.JVM}, cmp.Or(finding.Range, s.Life())
			for _, symptom := range c.Explains {
				finding.Explains = append(finding.Explains, check.Claim{Check: symptom})
			}
			if s.isStartUp() && slices.Contains(busyAtStart, c.Name) {
				finding.Alarm, finding.Level, finding.Title = false, min(finding.Level, startUpLevel), "while it started, "+finding.Title
			}
			e.found[c.Name] = true
			e.findings = append(e.findings, &ranked{Finding: finding, row: row, harm: c.Harm, scope: scope, episode: s.episodeOf(finding.Seen)})
		}
	}
}

// unobserved names the longest time in each JVM's life in which it was not observed, as when the collector was down.
func unobserved(jvms []*examined) (all []Unchecked) {
	const shortest index.Millis = 5000
	for _, jvm := range jvms {
		var longest index.Range
		for i := 1; i < len(jvm.Observed); i++ {
			if gap := (index.Range{From: jvm.Observed[i-1].To, To: jvm.Observed[i].From}); gap.Length() > longest.Length() {
				longest = gap
			}
		}
		if longest.Length() >= shortest {
			missed := check.Span(check.Duration(jvm.Life().Length() - jvm.Observed.Length()))
			all = append(all, Unchecked{"unobserved", fmt.Sprintf("PID %d was not observed for %s, at the longest %s", jvm.JVM.PID, missed, check.Period(longest))})
		}
	}
	return all
}

// gaps lists what is missing from the data of all checks alike.
func gaps(omitted int, damage query.Damage) (all []Unchecked) {
	if omitted > 0 {
		all = append(all, Unchecked{"jvms", fmt.Sprintf("%s more ran in this range; choose one JVM, or a shorter range", check.Counted(omitted, "JVM"))})
	}
	if damage.Files > 0 {
		all = append(all, Unchecked{"damaged", fmt.Sprintf("%s could not be read: %s", check.Counted(damage.Files, "file"), damage.Reason)})
	}
	return all
}
