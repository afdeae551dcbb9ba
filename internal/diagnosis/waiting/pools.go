package waiting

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
)

const (
	// A queue grows if it gains minGrowth tasks, and growthShare of those in each half of the time.
	minGrowth, growthShare = 20, 0.2
	// A pool of one thread is stuck if its queue gains loneGrowth tasks, or if it hangs for loneHang.
	loneGrowth              = 3
	loneHang   index.Millis = 25_000
	// maxIdleShare is the most of its time that a pool which cannot keep up is idle.
	maxIdleShare = 0.1
	// unprovenLevel ranks a pool whose threads all hang, but for which no work is known to wait.
	unprovenLevel = 0.6
)

// executors returns each executor's series of a metric, by the name of its threads' pool.
func executors(ctx context.Context, s *check.Subject, metric string) (map[string]*query.Series, error) {
	all, err := s.Series(ctx, metric, model.ExecutorNameKey)
	byName := map[string]*query.Series{}
	for i, series := range all {
		byName[series.Attributes[model.ExecutorNameKey]] = &all[i]
	}
	return byName, err
}

// stuckPool is one whose threads all hang.
type stuckPool struct {
	name  string
	stuck hangs
	// queue is nil if it is not known.
	queue *query.Series
	level float64
}

func (w *waits) stuckPools(ctx context.Context) (pools []stuckPool, err error) {
	queues, err := executors(ctx, w.subject, model.ExecutorQueueKey)
	if err != nil {
		return nil, err
	}
	sizes, err := executors(ctx, w.subject, model.ExecutorThreadsKey)
	for _, pool := range slices.Concat(w.Samples, w.cpu).By(check.ByPool) {
		p := stuckPool{name: pool.Key, queue: queues[pool.Key]}
		isWanted := p.queue != nil && p.queue.Increase > 0
		p.stuck = w.hangsIn(pool.Where(func(s *check.Sample) bool {
			return slices.Contains(blocking, s.Wait.Cause) && (isWanted || !rests(s))
		})).together()
		size := len(pool.By(check.ByThread))
		if known := sizes[pool.Key]; known != nil {
			size = min(size, int(known.Max.Value))
		}
		if len(p.stuck) == 0 || len(p.stuck) < size {
			continue
		}
		samples := p.stuck.samples()
		switch {
		case p.holdsUpTasks(), size > 1 && !slices.ContainsFunc(samples, outsideRequest):
			p.level = float64(size)
		case size > 1 && slices.ContainsFunc(samples, awaitsFuture):
			p.level = unprovenLevel
		default:
			continue
		}
		pools = append(pools, p)
	}
	return pools, err
}

// queued returns the readings of the queue while all threads hung.
func (p stuckPool) queued() []query.Point {
	if p.queue == nil {
		return nil
	}
	when := p.stuck[len(p.stuck)-1].when
	return slices.DeleteFunc(slices.Clone(p.queue.Points), func(point query.Point) bool { return point.At < when.From || point.At > when.To+5*seam })
}

func (p stuckPool) mostQueued() (tasks int64) {
	for _, point := range p.queued() {
		tasks = max(tasks, int64(point.Value))
	}
	return tasks
}

// holdsUpTasks reports whether tasks were queued while the threads hung. A lone thread often has a slow task and another that
// is due, so with one they must pile up, or wait for long.
func (p stuckPool) holdsUpTasks() bool {
	during := p.queued()
	if len(during) == 0 || during[len(during)-1].Value == 0 {
		return false
	}
	return len(p.stuck) > 1 || during[len(during)-1].Value-during[0].Value >= loneGrowth || p.stuck[0].when.Length() >= loneHang
}

// blocking has the causes in which a thread can hang by itself, while others run.
var blocking = []model.WaitCause{model.CauseLock, model.CauseWait, model.CauseSocket, model.CauseFile, model.CauseSleep, model.CauseOther}

func outsideRequest(s *check.Sample) bool { return !s.InRequest() }

func judgeStuckPools(ctx context.Context, s *check.Subject) (findings []*check.Finding, err error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	pools, err := w.stuckPools(ctx)
	if err != nil {
		return nil, err
	}
	dumps, _, err := s.Logs(ctx, model.StuckPoolLog)
	for _, pool := range pools[:min(len(pools), check.Shown)] {
		main := pool.stuck.samples().Top(object)
		who := fmt.Sprintf("all %d threads", len(pool.stuck))
		if len(pool.stuck) == 1 {
			who = "its only thread"
		}
		title := fmt.Sprintf("the pool %s is stuck: %s waited %s", check.Quoted(pool.name), who, pool.stuck.length())
		if len(main.By(check.ByThread)) < len(pool.stuck) {
			title += ", most"
		}
		finding := w.newFinding(pool.level, title+" for "+main.Key, pool.name, main.Samples)
		finding.Next, finding.Look.Thread = s.ShowThreads(), pool.name
		pool.stuck.addPlaces(finding)
		if awaitsFuture(main.Samples[0]) && pool.queue != nil && pool.queue.Max.Value > 0 {
			finding.Evidence = append(finding.Evidence, "if the futures are those of tasks in its own queue, those can never run")
		}
		if pool.mostQueued() > 0 && !grows(pool.queue) {
			finding.Evidence = append(finding.Evidence, "its queue was seen to hold "+check.Counted(pool.mostQueued(), "task"))
		}
		if i := slices.IndexFunc(dumps, func(log query.Log) bool {
			return check.Attribute(log.Attributes, model.ExecutorNameKey).Text == pool.name
		}); i >= 0 {
			finding.Evidence = append(finding.Evidence, "a thread dump was stored at "+check.Clock(dumps[i].Time))
		}
		finding.CausedBy, finding.Explains = causesOf(main.Samples[0]), []check.Claim{{Check: check.Queue, Key: pool.name, Shown: true}}
		findings = append(findings, finding)
	}
	return findings, err
}

// grows reports whether a queue keeps growing. A batch of tasks that is submitted at once does not.
func grows(queue *query.Series) bool {
	if queue.Increase < minGrowth || len(queue.Points) < 3 {
		return false
	}
	early := queue.Points[len(queue.Points)/2].Value - queue.First.Value
	return early >= growthShare*queue.Increase && early <= (1-growthShare)*queue.Increase
}

// riseOf returns the part of a queue's series up to its peak, if that took long, and otherwise all. It may have drained since.
func riseOf(queue *query.Series) *query.Series {
	const minRise index.Millis = 15_000
	peak := slices.Index(queue.Points, queue.Max)
	start := peak
	for start > 0 && queue.Points[start-1].Value < queue.Points[start].Value {
		start--
	}
	if grows(queue) || peak < 0 || queue.Max.At-queue.Points[start].At < minRise {
		return queue
	}
	rise := *queue
	rise.Points, rise.First, rise.Last, rise.Increase = queue.Points[start:peak+1], queue.Points[start], queue.Max, queue.Max.Value-queue.Points[start].Value
	return &rise
}

// judgeQueues finds the executors that get more tasks than they finish.
func judgeQueues(ctx context.Context, s *check.Subject) (findings []*check.Finding, err error) {
	w, err := readWaits(ctx, s)
	if err != nil {
		return nil, err
	}
	queues, err := executors(ctx, s, model.ExecutorQueueKey)
	if err != nil {
		return nil, err
	}
	// An idle executor has no points, so another metric must tell whether any were stored.
	if known, _ := s.Metric(ctx, "jvm.cpu.count"); len(queues) == 0 && known == nil {
		return nil, errors.New("the executors' queues were not recorded; a metrics pipeline turns that on")
	}
	completed, err := executors(ctx, s, "jvm.executor.task.completed")
	for _, name := range check.Heaviest(queues, func(queue *query.Series) float64 { return queue.Increase }) {
		queue := riseOf(queues[name])
		rising := index.Range{From: queue.First.At + seam, To: queue.Last.At - seam}
		pool := slices.Concat(w.Samples, w.cpu).Where(func(s *check.Sample) bool { return s.Label.Pool == name && s.Interval.Overlap(rising) > 0 })
		// A scheduler's queue holds tasks that are not due, and so grows while its threads are idle.
		if !grows(queue) || len(pool) == 0 || pool.Of(model.CauseIdle).Total() > maxIdleShare*pool.Total() || len(findings) == check.Shown {
			continue
		}
		title := fmt.Sprintf("the queue of %s grew from %.0f to %.0f tasks in %s", check.Quoted(name), queue.First.Value, queue.Last.Value,
			check.Span(check.Duration(queue.Last.At-queue.First.At)))
		finding := check.AtLevel(queue.Increase/minGrowth, title, s.View(model.CPU, model.OffCPU))
		finding.Key, finding.Lost, finding.Look = name, w.share(pool), s.Look(model.OffCPU)
		finding.Look.Thread = name
		if done := completed[name]; done != nil && queue == queues[name] {
			finding.Evidence = []string{fmt.Sprintf("the pool finished %s meanwhile", check.Counted(int64(done.Increase), "task"))}
		}
		if len(w.hangsIn(pool)) == 0 {
			addBottleneck(finding, pool)
		}
		findings = append(findings, finding)
	}
	return findings, cmp.Or(err, w.checkQueuesRead(queues))
}

// addBottleneck says what a pool's threads mostly do, and makes the finding a symptom of that.
func addBottleneck(finding *check.Finding, pool check.Samples) {
	activity := pool.Top(func(s *check.Sample) string {
		if s.Wait.Cause == "" {
			return "running"
		}
		return "waiting for " + object(s)
	})
	share := check.Ratio(activity.Total(), pool.Total())
	finding.Evidence = append(finding.Evidence, fmt.Sprintf("its threads spent %s of their time %s, most at %s", check.Percent(share), activity.Key, activity.Place()))
	switch first := activity.Samples[0]; {
	case share < 0.5:
	case first.Wait.Cause == "":
		finding.Look.Type, finding.CausedBy = model.CPU, []check.Claim{{Check: check.CPU, Shown: true}}
	default:
		finding.CausedBy = causesOf(first)
	}
}
