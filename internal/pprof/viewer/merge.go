package viewer

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/reduce"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

const (
	baseLabel = "pprof::base"
	narrower  = "choose a shorter range or one process, or use the service's timeline, which opens any range"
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
	thread, err := reduce.ThreadPattern(s.Thread)
	return &merger{selection: s, thread: thread, threads: weights{}, states: weights{}, requests: requests{}}, err
}

// merge takes the files newest first.
func (m *merger) merge(ctx context.Context, files []store.File) (side, error) {
	var result side
	var batch []*profile.Profile
	newest := map[process]time.Time{}
	mergedAt := m.bytes
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		p, size, err := f.Read()
		if m.bytes += size; m.bytes > maxMergeBytes {
			return result, fmt.Errorf("these profiles hold more than %d MiB; %s", maxMergeBytes>>20, narrower)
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

func processOf(f store.File, p *profile.Profile) process {
	return process{f.PID, store.Attribute(p, "service.instance.id"), store.Attribute(p, "host.name"), store.Attribute(p, "container.id")}
}

func (m *merger) filter(p *profile.Profile) {
	column := reduce.MainColumn(p)
	p.Sample = slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool {
		if m.TraceID != "" && !slices.Contains(s.Label[convert.TraceLabel], m.TraceID) {
			return true
		}
		m.threads.add(s.Label[reduce.ThreadLabel], s.Value[column])
		m.states.add(s.Label[reduce.StateLabel], s.Value[column])
		return m.Thread != "" && !slices.ContainsFunc(s.Label[reduce.ThreadLabel], m.thread.MatchString) ||
			m.State != "" && !slices.Contains(s.Label[reduce.StateLabel], m.State)
	})
	m.requests.count(p)
}

// combine keeps a view of many requests from growing with their number.
func (m *merger) combine(profiles []*profile.Profile) (*profile.Profile, error) {
	if m.requests.many() {
		for _, p := range profiles {
			reduce.JoinRequests(p)
		}
	}
	return combine(profiles)
}

func combine(profiles []*profile.Profile) (*profile.Profile, error) {
	merged, err := reduce.Merge(profiles)
	if err == nil && reduce.Frames(merged, sampleCost) > maxFrames {
		return nil, fmt.Errorf("the merged profile has more than %d frames; %s", maxFrames, narrower)
	}
	return merged, err
}

// subtract does what pprof's -diff_base does.
func subtract(current, base *profile.Profile) (*profile.Profile, error) {
	base.SetLabel(baseLabel, []string{"true"})
	base.Scale(-1)
	base.Comments = nil
	return combine([]*profile.Profile{current, base})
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
