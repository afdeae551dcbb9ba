package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
)

const (
	threadLabel = "thread.name"
	stateLabel  = "thread.state"
	baseLabel   = "pprof::base"
	// batchBytes is how much is read between two merges, which bounds the parsed files in memory.
	batchBytes = 1 << 20
)

// side is the merged profile of one time range.
type side struct {
	profile *profile.Profile
	// Files were merged. Skipped could not be read, the first of them for SkipReason.
	Files, Skipped int
	SkipReason     string
	// Processes is how many the snapshots are of.
	Processes int
}

// merger merges the files of a selection, and notes which filters the samples would allow.
type merger struct {
	selection
	thread          *regexp.Regexp
	bytes           int
	threads, states weights
	requests        requests
}

func newMerger(s selection) (*merger, error) {
	thread, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(s.Thread), `\*`, ".*") + "$")
	if err != nil {
		return nil, errors.New("the thread filter is not usable; give a thread's name, with * for any text")
	}
	return &merger{selection: s, thread: thread, threads: weights{}, states: weights{}, requests: requests{}}, nil
}

// merge takes the files newest first.
func (m *merger) merge(ctx context.Context, files []file) (side, error) {
	var result side
	var batch []*profile.Profile
	newest := map[process]time.Time{}
	mergedAt := m.bytes
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		p, size, err := f.read()
		if m.bytes += size; m.bytes > maxMergeBytes {
			return result, fmt.Errorf("these profiles hold more than %d MiB; choose a shorter range or one process", maxMergeBytes>>20)
		}
		if err != nil {
			result.Skipped++
			result.SkipReason = cmp.Or(result.SkipReason, err.Error())
			continue
		}
		if m.Snapshot() {
			// A snapshot that was sent in parts is several files of one time.
			id := processOf(f, p)
			if start, seen := newest[id]; seen && !start.Equal(f.Start) {
				continue
			}
			newest[id] = f.Start
		}
		m.filter(p)
		result.Files, result.Processes = result.Files+1, len(newest)
		if batch = append(batch, p); m.bytes-mergedAt > batchBytes {
			merged, err := m.combine(batch)
			if err != nil {
				return result, err
			}
			batch, mergedAt = []*profile.Profile{merged}, m.bytes
		}
	}
	if len(batch) == 0 {
		return result, fmt.Errorf("no profile in the range could be read: %s", result.SkipReason)
	}
	var err error
	result.profile, err = m.combine(batch)
	return result, err
}

// process tells apart processes that share a pid, on different hosts or in containers.
type process struct {
	pid                       int64
	instance, host, container string
}

func processOf(f file, p *profile.Profile) process {
	return process{f.PID, attribute(p, "service.instance.id"), attribute(p, "host.name"), attribute(p, "container.id")}
}

func (m *merger) filter(p *profile.Profile) {
	column := mainColumn(p)
	p.Sample = slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool {
		if m.TraceID != "" && !slices.Contains(s.Label[convert.TraceLabel], m.TraceID) {
			return true
		}
		m.threads.add(s.Label[threadLabel], s.Value[column])
		m.states.add(s.Label[stateLabel], s.Value[column])
		return m.Thread != "" && !slices.ContainsFunc(s.Label[threadLabel], m.thread.MatchString) ||
			m.State != "" && !slices.Contains(s.Label[stateLabel], m.State)
	})
	m.requests.count(p)
}

// combine keeps a view of many requests from growing with their number.
func (m *merger) combine(profiles []*profile.Profile) (*profile.Profile, error) {
	if m.requests.many() {
		for _, p := range profiles {
			joinRequests(p)
		}
	}
	return combine(profiles)
}

func combine(profiles []*profile.Profile) (*profile.Profile, error) {
	for _, p := range profiles {
		p.PeriodType = profiles[0].PeriodType // Values add up whatever triggered the samples.
	}
	var merged *profile.Profile
	err := profile.CompatibilizeSampleTypes(profiles)
	if err == nil {
		merged, err = profile.Merge(profiles)
	}
	if err != nil {
		return nil, fmt.Errorf("these profiles measure different things (%w); choose one process", err)
	}
	merged.Comments = merged.Comments[:min(len(merged.Comments), maxComments)]
	frames := 0
	for _, s := range merged.Sample {
		frames += sampleCost + depth(s)
	}
	if frames > maxFrames {
		return nil, fmt.Errorf("the merged profile has more than %d frames; choose a shorter range, one process or one thread", maxFrames)
	}
	return merged, nil
}

// subtract does what pprof's -diff_base does.
func subtract(current, base *profile.Profile) (*profile.Profile, error) {
	base.SetLabel(baseLabel, []string{"true"})
	base.Scale(-1)
	base.Comments = nil
	return combine([]*profile.Profile{current, base})
}

func total(p *profile.Profile) (sum float64) {
	column := mainColumn(p)
	for _, s := range p.Sample {
		sum += float64(s.Value[column])
	}
	return sum
}

// weights sums sample values by label value.
type weights map[string]int64

func (w weights) add(names []string, value int64) {
	for _, name := range names {
		if _, known := w[name]; known || len(w) < maxLabelValues {
			w[name] += value
		}
	}
}

func (w weights) heaviest() []string {
	names := slices.SortedFunc(maps.Keys(w), func(a, b string) int { return cmp.Or(cmp.Compare(w[b], w[a]), cmp.Compare(a, b)) })
	return names[:min(len(names), maxChoices)]
}
