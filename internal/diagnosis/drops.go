package diagnosis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// detailLimits drop a part of a sample, and never its amount.
var detailLimits = []string{
	"endpoints_full", "endpoint_series_full", "requests_full", "symbols_full", "span_stacks_full", "times_full", "stacks_full", "waits_full",
}

// loss is what one limit has dropped.
type loss struct {
	own int64
	// shared has the host's count as each JVM was told it. JVMs on one host are told of the same drops.
	shared map[model.JVMID]int64
	when   index.Range
}

// dropGaps returns a gap for each limit that the log records say has dropped something. Of many records a query has only
// the first and the last, so the counts are lower bounds.
func dropGaps(logs []query.Log) (gaps []Unchecked) {
	losses := map[string]*loss{}
	for _, log := range logs {
		limit, isDrop := strings.CutPrefix(log.Name, model.DropLogPrefix)
		if !isDrop {
			continue
		}
		if losses[limit] == nil {
			losses[limit] = &loss{shared: map[model.JVMID]int64{}}
		}
		losses[limit].add(log)
	}
	for _, limit := range slices.Sorted(maps.Keys(losses)) {
		gaps = append(gaps, Unchecked{"dropped", losses[limit].describe(limit)})
	}
	return gaps
}

func (l *loss) add(log query.Log) {
	count := check.Attribute(log.Attributes, model.DropCountKey).Number
	if check.Attribute(log.Attributes, model.DropSharedKey).Number != 0 {
		l.shared[log.JVMID] += count
	} else {
		l.own += count
	}
	l.when = l.when.Union(index.Instant(index.At(log.Time)))
}

func (l *loss) describe(limit string) string {
	count, whose := l.own, ""
	if len(l.shared) > 0 {
		count, whose = count+slices.Max(slices.Collect(maps.Values(l.shared))), ", perhaps of other JVMs on the host"
	}
	when := check.Period(l.when)
	if l.when.Length() < 1000 {
		when = "just before " + check.Clock(l.when.To.Time())
	}
	if slices.Contains(detailLimits, limit) {
		return fmt.Sprintf("%s left out some names, times or stacks %s%s, though totals are whole; docs/limits.md explains the limit", limit, when, whose)
	}
	return fmt.Sprintf("%s lost %d or more samples or events %s%s, so figures may be too low; docs/limits.md explains the limit", limit, count, when, whose)
}
