package diagnosis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	maxJVMs = 12
	// recently is how lately a JVM must have been observed to count as running.
	recently = 2 * time.Minute
)

// examined is one JVM over the whole range.
type examined struct {
	*check.Subject
	spent query.Spent
	// started and exited are zero unless they lie in the range.
	started, exited index.Millis
	// failed means that it logged an error, such as a crash.
	failed bool
}

// findJVMs returns the JVMs of which anything is stored in the range, the last seen first. Of too many, it prefers those
// that have failed, and says how many it left out.
func findJVMs(ctx context.Context, source *check.Source, request Request, logs []query.Log) (jvms []*examined, omitted int, err error) {
	all, err := listJVMs(ctx, source, request, logs)
	if err != nil {
		return nil, 0, err
	}
	lastSeenFirst := func(a, b *examined) int {
		return cmp.Or(cmp.Compare(b.lastSeen(), a.lastSeen()), model.CompareJVMIDs(a.JVM, b.JVM))
	}
	slices.SortFunc(all, lastSeenFirst)
	if len(all) > maxJVMs {
		slices.SortStableFunc(all[maxJVMs/2:], func(a, b *examined) int { return trueFirst(a.failed, b.failed) })
		all, omitted = all[:maxJVMs], len(all)-maxJVMs
	}
	for _, jvm := range all {
		if jvm.spent, err = source.Reader.Spent(ctx, jvm.Query()); err != nil {
			return nil, 0, err
		}
		for _, observed := range slices.Concat(jvm.spent.CPU.Observed, jvm.spent.Waiting.Observed) {
			jvm.Observed = jvm.Observed.Add(observed)
		}
		jvm.Running, jvm.Ended = jvm.isRunning(ctx), jvm.lastSeen()
		if jvm.lastSeen() != 0 {
			jvms = append(jvms, jvm)
		}
	}
	slices.SortFunc(jvms, lastSeenFirst)
	return jvms, omitted, nil
}

// listJVMs joins the JVMs that have profiles, metrics and logs, since a folder may have any of those alone.
func listJVMs(ctx context.Context, source *check.Source, request Request, logs []query.Log) ([]*examined, error) {
	q, byID := query.Query{Range: request.Range, JVM: request.JVM}, map[model.JVMID]*examined{}
	of := func(id model.JVMID) *examined {
		if byID[id] == nil {
			byID[id] = &examined{Subject: source.NewSubject(id, request.Range)}
		}
		return byID[id]
	}
	for _, q.Type = range query.SpentTypes {
		for _, id := range source.Reader.JVMs(q) {
			if request.JVM.Matches(id) {
				of(id)
			}
		}
	}
	processes, err := source.Reader.Processes(ctx, q)
	if err != nil {
		return nil, err
	}
	for _, p := range processes {
		jvm := of(p.JVMID)
		jvm.Resource, jvm.Settings, jvm.Observed = p.Resource, p.Settings, p.Observed
	}
	for _, log := range logs {
		jvm := of(log.JVMID)
		jvm.failed = jvm.failed || log.Severity == model.Error
		switch log.Name {
		case "jvm.start":
			jvm.started = index.At(log.Time)
		case model.ExitLog:
			jvm.exited = index.At(log.Time)
		}
	}
	return slices.Collect(maps.Values(byID)), nil
}

// isRunning reports whether the JVM was seen just now, and has not exited since.
func (e *examined) isRunning(ctx context.Context) bool {
	if e.exited != 0 || time.Since(e.lastSeen().Time()) > recently {
		return false
	}
	_, exits, err := e.During(index.Range{From: e.lastSeen(), To: index.At(time.Now().Add(recently))}).Logs(ctx, model.ExitLog)
	return exits == 0 && err == nil
}

// lastSeen is 0 for a JVM that is not known to have run in the range.
func (e *examined) lastSeen() index.Millis {
	if len(e.Observed) == 0 {
		return e.exited
	}
	return max(e.exited, e.Life().To)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
