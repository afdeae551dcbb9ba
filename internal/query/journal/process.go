package journal

import (
	"context"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Process is what the metrics say about a JVM itself.
type Process struct {
	model.JVMID
	Resource model.Resource
	// Observed is the time in the range that its readings stand for. Last is the time of the last of them.
	Observed index.Ranges
	Last     index.Millis
	// Settings are zero if jvm.info was not stored.
	model.Settings
}

// Processes returns the JVMs whose metrics were read in q's range.
func (r *Reader) Processes(ctx context.Context, q Query) (all []Process, err error) {
	err = r.histories(ctx, q, model.SettingsMetric, func(h *history) {
		first, end := h.rows()
		if first == end {
			return
		}
		p := Process{JVMID: h.jvm, Resource: h.resource, Last: h.times[end-1]}
		for row := range h.times {
			p.Observed = p.Observed.Add(h.watchedUpTo(row).Within(q.Range))
		}
		newest := -1
		for _, t := range h.tracks {
			if len(t.values) > 0 && t.values[len(t.values)-1].row > newest {
				newest, p.Settings = t.values[len(t.values)-1].row, model.ParseSettings(t.attributes)
			}
		}
		all = append(all, p)
	})
	return all, err
}
