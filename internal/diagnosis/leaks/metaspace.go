package leaks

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
	// These are shares of a limit.
	fullAlarm, fullNote = 0.9, 0.75
	// Far from a limit, leaked loaders are an alarm once the metaspace has grown by this much after the JVM's warmUp.
	leastGrowth              = 16 << 20
	warmUp      index.Millis = 120_000

	poolKey       = "jvm.memory.pool.name"
	metaspacePool = "Metaspace"
)

// pool is a memory pool at its fullest.
type pool struct {
	name                   string
	used, committed, limit float64
}

func (p pool) share() float64 { return check.Ratio(p.committed, p.limit) }

func seriesOf(all []query.Series, pool string) query.Series {
	if i := slices.IndexFunc(all, func(series query.Series) bool { return series.Attributes[poolKey] == pool }); i >= 0 {
		return all[i]
	}
	return query.Series{}
}

// fullestPool returns the metaspace or its class space, whichever is nearer to a limit.
func fullestPool(ctx context.Context, s *check.Subject) (fullest pool, err error) {
	used, usedErr := s.Series(ctx, "jvm.memory.used", poolKey)
	committed, committedErr := s.Series(ctx, "jvm.memory.committed", poolKey)
	limits, limitErr := s.Series(ctx, "jvm.memory.limit", poolKey)
	for _, name := range []string{metaspacePool, "Compressed Class Space"} {
		p := pool{name, seriesOf(used, name).Max.Value, seriesOf(committed, name).Max.Value, seriesOf(limits, name).Last.Value}
		if fullest.committed == 0 || p.share() > fullest.share() {
			fullest = p
		}
	}
	err = cmp.Or(usedErr, committedErr, limitErr)
	if err == nil && fullest.committed == 0 {
		err = errors.New("the metaspace's size was not recorded; it needs libjvm's symbols")
	}
	return fullest, err
}

func judgeMetaspace(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	p, err := fullestPool(ctx, s)
	if err != nil {
		return nil, err
	}
	recent := s.Since(check.Lookback)
	logs, _, err := recent.Logs(ctx, model.ClassLoaderLeakLog)
	if err != nil || p.share() < fullNote && len(logs) == 0 {
		return nil, err
	}
	finding := check.AtLevel(p.share()/fullAlarm, "", s.Command("trace", "class_load --stack"))
	finding.Title = fmt.Sprintf("%s is %s committed: %s of %s", p.name, check.Percent(p.share()), bytes(p.committed), bytes(p.limit))
	if len(logs) > 0 {
		finding.Next, finding.Evidence = s.Command("heap", "--holders"), describeLoaders(logs[len(logs)-1])
		if err := addLeak(ctx, recent, p, logs, finding); err != nil {
			return nil, err
		}
	}
	if p.share() >= fullNote && p.used < fullNote*p.committed {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("only %s is used, but the limit applies to what is committed", bytes(p.used)))
	}
	return finding, excuseUnloading(ctx, recent, p, finding)
}

func bytes(size float64) string { return terminal.Bytes(int64(size)) }

// addLeak says that loaders leak. Far from a limit, that is an alarm only while the metaspace grows.
func addLeak(ctx context.Context, recent *check.Subject, p pool, logs []query.Log, finding *check.Finding) error {
	finding.Estimates = []string{"that they leak is inferred from their number"}
	if p.share() >= fullNote {
		finding.Title += "; class loaders are leaking"
		return nil
	}
	warm := recent.Range
	warm.From = min(max(warm.From, index.At(recent.Resource.StartTime)+warmUp), warm.To)
	committed, err := recent.During(warm).Series(ctx, "jvm.memory.committed", poolKey)
	size := seriesOf(committed, metaspacePool)
	if size.Increase < leastGrowth || !growsSteadily(size, loadersIn(logs[len(logs)-1])) && !loadersKeepRising(logs) {
		finding.Title, finding.Level = "several class loaders hold much of the metaspace, which is not growing steadily", noteLevel/2
		finding.Estimates = nil
		return err
	}
	finding.Title = fmt.Sprintf("class loaders are leaking: the metaspace grew by %s to %s in %s", bytes(size.Increase), bytes(size.Last.Value),
		check.Span(check.Duration(size.Last.At-size.First.At)))
	finding.Alarm, finding.Level = true, 1
	finding.Explains = []check.Claim{{Check: check.ContainerMemory}}
	return err
}

func loadersIn(log query.Log) int64 {
	return check.Attribute(log.Attributes, "jvm.class_loader.count").Number
}

// growsSteadily reports whether the metaspace grew in each third of its time. A few loaders, such as a server's
// applications, may take minutes to load their classes, so theirs must have grown for longer than that.
func growsSteadily(size query.Series, loaders int64) bool {
	const parts, manyLoaders, deployment = 3, 100, 15 * check.Stretch
	last := len(size.Points) - 1
	if last < parts || loaders < manyLoaders && size.Last.At-size.First.At < deployment {
		return false
	}
	for part := range parts {
		if size.Points[(part+1)*last/parts].Value-size.Points[part*last/parts].Value < size.Increase/(4*parts) {
			return false
		}
	}
	return true
}

// loadersKeepRising reports whether their number rose twice, as when each redeployment leaves one behind.
func loadersKeepRising(logs []query.Log) bool {
	rises := 0
	for i := 1; i < len(logs); i++ {
		if loadersIn(logs[i]) > loadersIn(logs[i-1]) {
			rises++
		}
	}
	return rises >= 2
}

func describeLoaders(log query.Log) []string {
	text := func(key string) string { return check.Attribute(log.Attributes, key).ValueText() }
	lines := []string{fmt.Sprintf("%s loaders of class %s hold %s of the %s classes",
		text("jvm.class_loader.count"), text("jvm.class_loader.class"), text("jvm.class_loader.classes"), text("jvm.class.count"))}
	if text(model.EstimatedKey) != "" {
		lines[0] = "at least " + lines[0]
	}
	if name := text("jvm.class.name"); name != "" {
		lines = append(lines, fmt.Sprintf("%s of them have each defined %s", text("jvm.class.copies"), name))
	}
	return lines
}

// excuseUnloading withdraws the alarm if classes come and go. The metaspace then stays committed, but is used again.
func excuseUnloading(ctx context.Context, recent *check.Subject, p pool, finding *check.Finding) error {
	loaded, loadedErr := recent.Metric(ctx, "jvm.class.loaded")
	unloaded, unloadedErr := recent.Metric(ctx, "jvm.class.unloaded")
	if loaded == nil || unloaded == nil {
		return cmp.Or(loadedErr, unloadedErr)
	}
	const leastUnloaded = 100
	if unloaded.Increase < max(loaded.Increase/2, leastUnloaded) {
		return nil
	}
	finding.Alarm, finding.Level, finding.Estimates = false, min(finding.Level, noteLevel), nil
	finding.Title = fmt.Sprintf("%s has committed %s, but classes come and go", p.name, bytes(p.committed))
	finding.Evidence = append(finding.Evidence, fmt.Sprintf("%.0f were loaded and %.0f unloaded in %s", loaded.Increase, unloaded.Increase,
		check.Span(check.Duration(unloaded.Observed.Length()))))
	return nil
}
