package jit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// A code cache that is this full is listed without an alarm, since flushing may keep the compiler going.
const fullNote, noteLevel = 0.9, 0.5

func judgeCodeCache(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	state, err := s.Metric(ctx, "jvm.compilation.stopped")
	if state == nil {
		return nil, cmp.Or(err, errors.New("the compiler's state was not recorded; it needs libjvm's symbols"))
	}
	used, err := mostUsed(ctx, s)
	limit := s.Settings.Flags["ReservedCodeCacheSize"]
	stops := slices.DeleteFunc(slices.Clone(state.Points), func(point query.Point) bool { return point.Value == 0 })
	if len(stops) == 0 && state.Max.Value > 0 {
		stops = []query.Point{state.Max}
	}
	if len(stops) == 0 {
		if check.Ratio(used, limit) < fullNote {
			return nil, err
		}
		title := fmt.Sprintf("the code cache is nearly full, with %s of %s", terminal.Bytes(used), terminal.Bytes(limit))
		return check.AtLevel(noteLevel, title, s.Command("trace", "compile")), err
	}
	finding := check.AtLevel(1, "the code cache is full and the compiler is off", s.Command("top"))
	// The compiler may have stopped just after the reading before, and stays so up to the JVM's exit.
	finding.Range = index.Range{From: stops[0].At - check.Stretch, To: stops[len(stops)-1].At + check.Stretch}.Within(s.Life())
	if state.Last.Value == 0 {
		finding.Title = fmt.Sprintf("the code cache was full and the compiler off in %s, last at %s", check.Counted(len(stops), "reading"), check.Clock(stops[len(stops)-1].At.Time()))
		if len(stops) == 1 {
			finding.Alarm, finding.Level = false, noteLevel
		}
	}
	addInterpreted(ctx, s.During(finding.Range).End(), finding)
	remedy := "raise -XX:ReservedCodeCacheSize"
	if limit > 0 {
		remedy += " from " + terminal.Bytes(limit)
	}
	finding.Evidence = append(finding.Evidence, remedy)
	return finding, err
}

// mostUsed adds up the most that each part of the code cache held.
func mostUsed(ctx context.Context, s *check.Subject) (used int64, err error) {
	pools, err := s.Series(ctx, "jvm.memory.used", "jvm.memory.pool.name")
	for _, pool := range pools {
		if strings.HasPrefix(pool.Attributes["jvm.memory.pool.name"], "Code") {
			used += int64(pool.Max.Value)
		}
	}
	return used, err
}

func addInterpreted(ctx context.Context, s *check.Subject, finding *check.Finding) {
	const notableShare = 0.1
	interpreted, share := cpuWhere(ctx, s, func(sample *check.Sample) bool {
		_, mode := frames.RowOf(model.Sample{Stack: sample.Stack, Thread: sample.Thread})
		return mode == frames.Interpreted
	})
	if share >= notableShare {
		hottest := interpreted.Top(func(sample *check.Sample) string { return sample.Row })
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s of the CPU time is interpreted, most of all %s", check.Percent(share), hottest.Key))
		finding.Lost, finding.Look = share, s.Look(model.CPU)
	}
}
