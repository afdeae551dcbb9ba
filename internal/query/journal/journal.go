// Package journal is the part of the query engine that reads a service's metrics, log records, spans and events.
package journal

import (
	"context"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/store/readings"
)

const (
	// maxChoices is the most JVMs in an answer, and the most causes of one's pauses.
	maxChoices = 200
	// lookBack is how far around a range events are read for the paused time.
	lookBack index.Millis = 60_000
)

// Query selects a range and some JVMs.
type Query struct {
	index.Range
	// JVM is zero for all, and may have only a PID.
	JVM model.JVMID
}

// Reader reads the journals of one listing.
type Reader struct {
	listing store.Listing
	// tables has the files of metrics that were read last, since a diagnosis asks for many series of one JVM.
	tables *bounded.Cache[[2]string, *readings.Table]
}

// NewReader reads nothing yet.
func NewReader(listing store.Listing) *Reader {
	return &Reader{listing, bounded.NewSized[[2]string](maxCachedTables, maxCachedTableBytes, (*readings.Table).Size)}
}

// Events visits the events that overlap a range, each with its duration, and gives the paused time to sink unless that is zero.
func (r *Reader) Events(ctx context.Context, q Query, damage *store.Damage, sink PausedTime, visit func(store.Event, index.Range)) error {
	// The counter's readings on both sides of the range are needed, and the pauses between them.
	wide := index.Range{From: q.From - lookBack, To: q.To + lookBack}
	paused := pausedTime{PausedTime: sink, from: wide.From, jvms: map[model.JVMID]*pauseLedger{}}
	take := func(e store.Event) {
		when := index.Instant(index.At(e.At))
		switch e.Kind {
		case store.Pause:
			when.To = max(when.To, index.At(e.At.Add(time.Duration(e.Value))))
		case store.ShortPauses:
			when.To = index.At(e.At.Add(time.Second))
		}
		if !q.JVM.Matches(e.JVMID) || when.Overlap(wide) == 0 {
			return
		}
		if sink.Add != nil {
			paused.note(e, when)
		}
		if when.Overlap(q.Range) > 0 {
			visit(e, when)
		}
	}
	err := r.listing.Events(ctx, wide, q.JVM, damage.Note, take)
	paused.finish()
	return err
}
