package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// Growth is an alarm when it reaches a size, a share of the resident size, and a rate. However slow it is, the last does
	// not count once it has reached slowBytes and slowShare.
	growthBytes, growthShare, growthPerSecond = 16 << 20, 0.02, 256 << 10
	slowBytes, slowShare                      = 128 << 20, 0.2
	growthNoteLevel                           = 0.5
	// steadyShare is how much of the mean rate of growth there must be both before and after the breakdown nearest the middle. A cache
	// that is filled once is no leak. Each of those times must be leastSide of the whole.
	steadyShare, leastSide = 0.5, 0.1
	// warmingShare is the share of the time from which the JIT's work may explain the growth.
	warmingShare = 0.25
	// shortestPart is the least time at the end of a long range that is judged by itself.
	shortestPart index.Millis = 600_000

	residentMetric, partKey = "jvm.memory.resident", "jvm.memory.part"
)

// nativeParts are the parts in which a leak can grow unchecked: the JVM sets no tight limit on them, and they are not
// backed by files.
var nativeParts = []model.MemoryPart{model.MallocPart, model.DirectPart, model.StacksPart, model.OtherPart}

// resident has a series for each part of the resident size.
type resident []query.Series

// breakdown has the bytes of each part.
type breakdown map[model.MemoryPart]float64

func readResident(ctx context.Context, s *check.Subject) (resident, error) {
	all, err := s.Series(ctx, residentMetric, partKey)
	if len(all) == 0 {
		return nil, cmp.Or(err, errNotStored(residentMetric))
	}
	return all, err
}

func (r resident) at(moment index.Millis) breakdown {
	parts := breakdown{}
	for i := range r {
		parts[model.MemoryPart(r[i].Attributes[partKey])] = valueAt(&r[i], moment)
	}
	return parts
}

// nearest returns the time of the breakdown that is closest to a moment. Those of a large process are far apart.
func (r resident) nearest(moment index.Millis) index.Millis {
	distance := func(p query.Point) index.Millis { return max(p.At-moment, moment-p.At) }
	return slices.MinFunc(r[0].Points, func(a, b query.Point) int { return cmp.Compare(distance(a), distance(b)) }).At
}

func (b breakdown) sum(parts []model.MemoryPart) (total float64) {
	for _, part := range parts {
		total += b[part]
	}
	return total
}

func (b breakdown) largest() string {
	var texts []string
	for _, part := range check.Heaviest(b, func(bytes float64) float64 { return bytes }) {
		if len(texts) == 0 || len(texts) < check.Shown && b[part] >= 1<<20 {
			texts = append(texts, fmt.Sprint(part, " ", size(b[part])))
		}
	}
	return strings.Join(texts, ", ")
}

// whole returns the time in which every part was told apart. Before that, a part's bytes were in another.
func (r resident) whole() (during index.Range) {
	for _, series := range r {
		during.From, during.To = max(during.From, series.First.At), max(during.To, series.Last.At)
	}
	return during
}

func judgeNativeGrowth(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	r, err := readResident(ctx, s)
	if err != nil {
		return nil, err
	}
	if seriesWith(r, partKey, string(model.HeapPart)) == nil {
		return nil, errors.New("the heap cannot be separated from the rest of the resident size; `jvmtap memory` says why")
	}
	during := r.whole()
	if during.Length() <= 0 {
		return nil, errors.New("the resident size was measured less than twice; choose a longer time")
	}
	whole, err := r.growth(ctx, s, during)
	// A leak may have begun late in a long range.
	for finding := whole; err == nil && (finding == nil || !finding.Alarm) && during.Length() >= 2*shortestPart; {
		during.From += during.Length() / 2
		if finding, err = r.growth(ctx, s, during); finding != nil && finding.Alarm {
			return finding, err
		}
	}
	return whole, err
}

func (r resident) growsSteadily(during index.Range, grown float64) bool {
	middle := r.nearest(during.From + during.Length()/2)
	before := float64(middle-during.From) / float64(during.Length())
	early := (r.at(middle).sum(nativeParts) - r.at(during.From).sum(nativeParts)) / grown
	return min(before, 1-before) >= leastSide && early >= steadyShare*before && 1-early >= steadyShare*(1-before)
}

// growth judges a part of the range.
func (r resident) growth(ctx context.Context, s *check.Subject, during index.Range) (*check.Finding, error) {
	first, last, length := r.at(during.From), r.at(during.To), check.Duration(during.Length())
	grown, total := last.sum(nativeParts)-first.sum(nativeParts), first.sum(model.MemoryParts)
	level := grown / max(growthBytes, growthShare*total, min(growthPerSecond*length.Seconds(), max(slowBytes, slowShare*total)))
	if level < growthNoteLevel {
		return nil, nil
	}
	finding := check.AtLevel(level, fmt.Sprintf("memory outside the heap grew by %s in %s", size(grown), check.Span(length)), s.Record(model.NativeMemory))
	rises := breakdown{}
	for _, part := range nativeParts {
		rises[part] = last[part] - first[part]
	}
	finding.Range, finding.Evidence = during, []string{
		"it grew in " + rises.largest(),
		fmt.Sprintf("the resident size went from %s to %s, and the heap's part of it from %s to %s",
			size(total), size(last.sum(model.MemoryParts)), size(first[model.HeapPart]), size(last[model.HeapPart])),
	}
	compiling, err := s.During(during).Metric(ctx, "jvm.compilation.time")
	var excuse string
	if !r.growsSteadily(during, grown) {
		excuse = "it was not seen to grow steadily, so it may have stopped"
	} else if 2*rises[model.StacksPart] > grown && grown < slowBytes {
		excuse = "a pool that grows to its size does that too; a leak of threads has a finding of its own"
	} else if compiling != nil && compiling.Rate() >= warmingShare {
		excuse = fmt.Sprintf("the JIT compiled for %.1fs meanwhile, and takes memory for that", compiling.Increase)
	}
	if excuse != "" {
		finding.Alarm, finding.Level, finding.Evidence = false, growthNoteLevel, append(finding.Evidence, excuse)
	}
	return finding, err
}
