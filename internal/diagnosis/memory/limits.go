package memory

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
)

func judgeDirectBuffers(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	const metric, nameKey, pool = "jvm.buffer.memory.limit", "jvm.buffer.pool.name", "direct"
	all, err := s.Series(ctx, metric, nameKey)
	capacity, ownLimit := seriesWith(all, nameKey, pool), s.Settings.Flags["MaxDirectMemorySize"]
	limit := float64(cmp.Or(ownLimit, s.Settings.Flags["MaxHeapSize"]))
	if capacity == nil || limit <= 0 {
		return nil, cmp.Or(err, errNotStored(metric))
	}
	peak := worst(capacity)
	if peak.Value < fullNote*limit {
		return nil, nil
	}
	finding := check.AtLevel(peak.Value/limit/fullAlarm, "direct buffers take "+filled(peak.Value, limit)+whenPast(peak, capacity), s.Command("heap", "--holders"))
	finding.Range = episode(s, capacity.Points, peak, fullAlarm*limit)
	counts, err := s.Series(ctx, "jvm.buffer.count", nameKey)
	if count := seriesWith(counts, nameKey, pool); count != nil {
		finding.Evidence = []string{check.Counted(int64(valueAt(count, peak.At)), "buffer") + "; one that is garbage counts until a GC finds it"}
	}
	if ownLimit == 0 {
		finding.Estimates = []string{"without -XX:MaxDirectMemorySize, the limit is taken to be -Xmx; under some collectors it is a little less"}
	}
	return finding, err
}

func judgeContainer(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	limits, err := s.Metric(ctx, "jvm.container.memory.limit")
	if err != nil {
		return nil, err
	}
	resident, err := readResident(ctx, s)
	if limits == nil {
		// The limit is read with the resident size, so if that is there, there is none.
		return nil, err
	}
	// This is absent while the whole usage is far from the limit.
	used, err := s.Metric(ctx, "jvm.container.memory.anonymous")
	if used == nil {
		return nil, err
	}
	peak := worst(used)
	limit := valueAt(limits, peak.At)
	share := check.Ratio(peak.Value, limit)
	if share < fullNote {
		return nil, nil
	}
	title := "the container uses " + filled(peak.Value, limit) + ", without the page cache" + whenPast(peak, used)
	finding := check.AtLevel(share/fullAlarm, title, s.Command("memory"))
	finding.Range = episode(s, used.Points, peak, fullAlarm*limit)
	if parts := resident.at(peak.At); len(parts) > 0 {
		finding.Evidence = []string{fmt.Sprintf("the JVM has %s resident, of which %s", size(parts.sum(model.MemoryParts)), parts.largest())}
	}
	return finding, nil
}

func judgeFiles(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	const metric = "jvm.file_descriptor.count"
	open, err := s.Metric(ctx, metric)
	limits, limitsErr := s.Metric(ctx, "jvm.file_descriptor.limit")
	if open == nil || limits == nil {
		return nil, cmp.Or(err, limitsErr, errNotStored(metric))
	}
	peak := worst(open)
	limit := valueAt(limits, peak.At)
	share := check.Ratio(peak.Value, limit)
	if share < fullNote {
		return nil, nil
	}
	next := s.Command("memory")
	if s.Running {
		next = fmt.Sprintf("sudo ls -l /proc/%d/fd", s.JVM.PID)
	}
	return check.AtLevel(share/fullAlarm, fmt.Sprintf("%.0f of %.0f file descriptors are open%s", peak.Value, limit, whenPast(peak, open)), next), nil
}
