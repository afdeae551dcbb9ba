package query

import (
	"context"
	"time"

	"github.com/jvmtap/jvmtap/internal/query/journal"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// These answers come from the journals. Of a query's filters, their questions apply only the JVM.
//
//nolint:revive // Each is documented in package journal.
type (
	Series     = journal.Series
	Point      = journal.Point
	Process    = journal.Process
	Logs       = journal.Logs
	Log        = journal.Log
	Span       = journal.Span
	Pauses     = journal.Pauses
	PauseCause = journal.PauseCause
)

func (q Query) ofJournals() journal.Query { return journal.Query{Range: q.Range, JVM: q.JVM} }

// Series returns a metric's series for each JVM and each value of the attributes in by.
func (r *Reader) Series(ctx context.Context, q Query, name string, by ...string) ([]Series, error) {
	return r.journals.Series(ctx, q.ofJournals(), name, by...)
}

// Processes returns the JVMs whose metrics were read.
func (r *Reader) Processes(ctx context.Context, q Query) ([]Process, error) {
	return r.journals.Processes(ctx, q.ofJournals())
}

// Logs returns the log records with the given event names, or all of them.
func (r *Reader) Logs(ctx context.Context, q Query, names ...string) (Logs, error) {
	return r.journals.Logs(ctx, q.ofJournals(), names...)
}

// HasJournals reports whether the service has anything but profiles.
func (r *Reader) HasJournals() bool {
	return len(r.listing.Journals)+len(r.listing.Records)+len(r.listing.Metrics) > 0
}

// Spans returns the longest stored spans of a name.
func (r *Reader) Spans(ctx context.Context, q Query, name string) ([]Span, error) {
	return r.journals.Spans(ctx, q.ofJournals(), name)
}

// Pauses sums up each JVM's pauses.
func (r *Reader) Pauses(ctx context.Context, q Query) ([]Pauses, error) {
	return r.journals.Pauses(ctx, q.ofJournals())
}

// LongestPause returns the start and the length of the longest pause, or zeros.
func (r *Reader) LongestPause(ctx context.Context, q Query) (index.Millis, time.Duration, error) {
	return r.journals.LongestPause(ctx, q.ofJournals())
}
