package gc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// These are shares of the heap's limit.
	unusableAlarm, unusableNote = 0.25, 0.1
	// The share must hold in this many readings in a row, since large arrays that are garbage come and go.
	lastingReadings = 3
)

func judgeHumongous(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	if s.Settings.Collector != "" && s.Settings.Collector != "G1" {
		return nil, nil
	}
	size, err := s.Metric(ctx, "jvm.gc.humongous.size")
	limit := float64(s.Settings.Flags["MaxHeapSize"])
	if size == nil || limit == 0 {
		return nil, cmp.Or(err, errors.New("jvm.gc.humongous.size was not recorded"))
	}
	unusable, err := s.Metric(ctx, "jvm.gc.humongous.unusable")
	if unusable == nil {
		return nil, err
	}
	regions, ends := mostUnusable(size.Points, unusable.Points)
	if ends/limit < unusableNote {
		return nil, nil
	}
	title := fmt.Sprintf("%s of the heap is the unusable ends of humongous regions: %s of %s", check.Percent(ends/limit), terminal.Bytes(int64(ends)), terminal.Bytes(int64(limit)))
	finding := check.AtLevel(ends/limit/unusableAlarm, title, s.Command("heap", "--holders"))
	finding.Range = whileAtLeast(unusable.Points, min(ends, unusableAlarm*limit)).Within(s.Life())
	// Large arrays that leak are a leak first.
	finding.Explains = []check.Claim{{Check: check.Heap, Key: check.FullHeap}}
	finding.CausedBy = []check.Claim{{Check: check.Heap, Key: check.RisingHeap}}
	finding.Evidence = []string{
		fmt.Sprintf("large arrays of %s take regions of %s, since G1 gives whole regions to each", terminal.Bytes(int64(regions-ends)), terminal.Bytes(int64(regions))),
	}
	addLargeArrays(ctx, s.During(finding.Range).End(), finding)
	finding.Evidence = append(finding.Evidence, "raise -XX:G1HeapRegionSize to over twice their size, or make them smaller")
	return finding, nil
}

// mostUnusable returns the largest size of the ends that lasted, and that of the regions at the time.
func mostUnusable(size, unusable []query.Point) (regions, ends float64) {
	endsAt := map[index.Millis]float64{}
	for _, point := range unusable {
		endsAt[point.At] = point.Value
	}
	run := min(lastingReadings, len(size))
	for i := range len(size) - run + 1 {
		least := slices.MinFunc(size[i:i+run], func(a, b query.Point) int { return cmp.Compare(endsAt[a.At], endsAt[b.At]) })
		if endsAt[least.At] > ends {
			regions, ends = least.Value, endsAt[least.At]
		}
	}
	return regions, ends
}

// whileAtLeast returns the time around the readings that reach a value.
func whileAtLeast(points []query.Point, value float64) (during index.Range) {
	for _, point := range points {
		if point.Value >= value {
			during = during.Union(index.Range{From: point.At - check.Stretch, To: point.At + check.Stretch})
		}
	}
	return during
}

// addLargeArrays says where humongous arrays are allocated, if any were sampled.
func addLargeArrays(ctx context.Context, s *check.Subject, finding *check.Finding) {
	allocated, err := s.Profile(ctx, model.Alloc)
	region := float64(s.Settings.Flags["G1HeapRegionSize"])
	if err != nil || region == 0 {
		return
	}
	large := allocated.Where(func(sample *check.Sample) bool { return sample.Count > 0 && sample.Value/sample.Count >= region/2 })
	if len(large) == 0 {
		return
	}
	site := large.Sites()[0]
	finding.Evidence = append(finding.Evidence, fmt.Sprintf("new ones are mostly %s of about %s, in regions of %s, at %s",
		site.Samples[0].Class, terminal.Bytes(int64(site.Total()/site.Count())), terminal.Bytes(int64(region)), site.Place()))
	finding.Look = s.Look(model.Alloc)
	allocated.MarkUnverified(finding)
}
