package triage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// Growth is an alarm when it reaches all three thresholds. A new breakdown is taken only once the size has changed
	// by 1%.
	growthAlarm, growthPerSecond, growthShare = 16 << 20, 256 << 10, 0.02
	growthNoteLevel                           = 0.5
	// steadyShare is how much of the growth each half of the watch must have. A cache that is filled once is no leak.
	steadyShare = 0.25
	// warmingShare is the share of the watch from which the JIT's work may explain the growth.
	warmingShare  = 0.25
	maxBreakdowns = 256
)

// nativeParts are the parts in which a leak can grow unchecked: the JVM sets no tight limit on them, and they are not
// backed by files.
var nativeParts = []model.MemoryPart{model.MallocPart, model.DirectPart, model.StacksPart, model.OtherPart}

type growth struct {
	breakdowns        []*model.ResidentMemory
	firstJIT, lastJIT *model.Compilations
}

func (g *growth) add(metrics *model.Metrics) {
	g.firstJIT, g.lastJIT = cmp.Or(g.firstJIT, metrics.JIT), cmp.Or(metrics.JIT, g.lastJIT)
	if metrics.Resident == nil {
		return
	}
	if len(g.breakdowns) == maxBreakdowns {
		for i := range maxBreakdowns / 2 {
			g.breakdowns[i] = g.breakdowns[2*i]
		}
		g.breakdowns = g.breakdowns[:maxBreakdowns/2]
	}
	g.breakdowns = append(g.breakdowns, metrics.Resident)
}

func (g *growth) last() *model.ResidentMemory {
	if len(g.breakdowns) == 0 {
		return nil
	}
	return g.breakdowns[len(g.breakdowns)-1]
}

func (g *growth) nearest(moment time.Time) *model.ResidentMemory {
	return slices.MinFunc(g.breakdowns, func(a, b *model.ResidentMemory) int {
		return cmp.Compare(a.Time.Sub(moment).Abs(), b.Time.Sub(moment).Abs())
	})
}

func (g *growth) compiling() time.Duration {
	if g.firstJIT == nil {
		return 0
	}
	return g.lastJIT.Time - g.firstJIT.Time
}

func nativeGrowth(before, after *model.ResidentMemory) (total int64, parts map[model.MemoryPart]int64) {
	parts = map[model.MemoryPart]int64{}
	for _, part := range nativeParts {
		parts[part] = after.Parts[part] - before.Parts[part]
		total += parts[part]
	}
	return total, parts
}

func largestParts(parts map[model.MemoryPart]int64) string {
	var texts []string
	for _, part := range heaviest(parts, func(bytes int64) int64 { return bytes }) {
		if len(texts) == 0 || len(texts) < shown && parts[part] >= 1<<20 {
			texts = append(texts, fmt.Sprint(part, " ", terminal.Bytes(parts[part])))
		}
	}
	return strings.Join(texts, ", ")
}

func judgeGrowth(w *Watch) (*Finding, error) {
	g := &w.memory.resident
	if len(g.breakdowns) < 2 {
		return nil, errors.New("the resident size was measured less than twice; give a longer --duration")
	}
	first, last := g.breakdowns[0], g.last()
	if _, known := last.Parts[model.HeapPart]; !known {
		return nil, errors.New("the heap cannot be separated from the rest of the resident size; `jvmtap memory` says why")
	}
	between := last.Time.Sub(first.Time)
	grown, parts := nativeGrowth(first, last)
	level := float64(grown) / max(growthAlarm, growthPerSecond*between.Seconds(), growthShare*float64(first.Total))
	if level < growthNoteLevel {
		if w.shareOf(between) < 1.0/3 {
			return nil, fmt.Errorf("the resident size was measured for only %s; give a longer --duration", span(between))
		}
		return nil, nil
	}
	finding := atLevel(level, fmt.Sprintf("memory outside the heap grew by %s in %s", terminal.Bytes(grown), span(between)), w.recordCommand(model.NativeMemory))
	finding.Evidence = []string{
		"it grew in " + largestParts(parts),
		fmt.Sprintf("the resident size went from %s to %s, and the heap's part of it from %s to %s", terminal.Bytes(first.Total),
			terminal.Bytes(last.Total), terminal.Bytes(first.Parts[model.HeapPart]), terminal.Bytes(last.Parts[model.HeapPart])),
	}
	early, _ := nativeGrowth(first, g.nearest(first.Time.Add(between/2)))
	var excuse string
	if share := ratio(early, grown); share < steadyShare || share > 1-steadyShare {
		excuse = "it was not seen to grow steadily, so it may have stopped"
	} else if w.shareOf(g.compiling()) >= warmingShare {
		excuse = fmt.Sprintf("the JIT compiled for %s meanwhile, and takes memory for that", span(g.compiling()))
	}
	if excuse != "" {
		finding.Alarm, finding.level, finding.Evidence = false, growthNoteLevel, append(finding.Evidence, excuse)
	}
	return finding, nil
}
