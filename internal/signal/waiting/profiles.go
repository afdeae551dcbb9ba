package waiting

import (
	"math"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

var lostStack = model.Stack{model.Mark(marker.LostStack)}

// sums adds up the samples that differ only in their values.
type sums struct {
	index   map[sumKey]int
	samples []model.Sample
	counts  []float64
	lastKey sumKey
	last    int
}

type sumKey struct {
	leaf, next *model.Location
	place      *place
	thread     model.Thread
	state      string
	link       model.Link
	endpoint   string
	labels     model.WaitLabels
}

func (s *sums) add(at *place, sample model.Sample, count float64) {
	key := sumKey{place: at, thread: sample.Thread, state: sample.State, link: sample.Link, endpoint: sample.Endpoint, labels: sample.Wait}
	if len(sample.Stack) > 1 {
		key.leaf, key.next = sample.Stack[0], sample.Stack[1]
	}
	// A pool's idle threads come one after the other, and the key is slow to hash.
	if s.index == nil || key != s.lastKey {
		s.lastKey, s.last = key, s.find(key, sample)
	}
	s.samples[s.last].Value += sample.Value
	s.counts[s.last] += count
}

// find returns the place of a key's sum, which it starts if need be.
func (s *sums) find(key sumKey, like model.Sample) int {
	i, known := s.index[key]
	if known {
		return i
	}
	if s.index == nil {
		s.index = map[sumKey]int{}
	}
	like.Value = 0
	s.index[key], s.samples, s.counts = len(s.samples), append(s.samples, like), append(s.counts, 0)
	return len(s.samples) - 1
}

func (s *sums) all() []model.Sample {
	for i, count := range s.counts {
		s.samples[i].Count = int64(math.Round(count))
	}
	return s.samples
}

// sample returns one part of a wait as a sample with the Java stack.
func (w *wait) sample(p part) model.Sample {
	sample := model.Sample{Stack: w.java, Thread: w.thread, Link: w.link, Endpoint: w.endpoint, Wait: p.labels, Value: int64(p.weight)}
	if p.asleep {
		sample.Stack = w.withClass
	}
	return sample
}

func (s *source) addProfiles(report *model.Report, end time.Time, held holdings) {
	var missing []model.Attribute
	if s.lacksVirtualWaits() {
		missing = []model.Attribute{model.Bool(model.VirtualMissingKey, true)}
	}
	add := func(profileType model.ProfileType, samples []model.Sample, attributes ...model.Attribute) {
		report.Profiles = append(report.Profiles, model.Profile{
			Type: profileType, Start: s.start, Duration: max(end.Sub(s.start), 0), Samples: samples, Attributes: append(attributes, missing...),
		})
	}
	if s.options.OffCPU {
		var attributes []model.Attribute
		if slices.ContainsFunc(s.waits, func(w *wait) bool { return w.Unmounted && w.labels.Cause != model.CauseIdle }) {
			attributes = append(attributes, model.Bool("jvm.thread.virtual.sampled", true))
		}
		add(model.OffCPU, s.offCPU(end), attributes...)
	}
	if s.options.Lock {
		samples, thinned := s.locks()
		add(model.Lock, samples, model.Bool("jvm.lock.sampled", thinned))
	}
	if s.options.LockOwner {
		add(model.LockOwner, s.lockOwners(held))
	}
	// The engine has made that profile from the timer's samples.
	if i := slices.IndexFunc(report.Profiles, func(p model.Profile) bool { return p.Type == model.Wall }); i >= 0 {
		wall := &report.Profiles[i]
		wall.Start, wall.Duration, wall.Samples = s.start, max(end.Sub(s.start), 0), append(wall.Samples, s.wall(wall.Period)...)
		wall.Attributes = append(wall.Attributes, missing...)
	}
}

func (s *source) offCPU(end time.Time) []model.Sample {
	var timed []model.Sample
	var summed sums
	idlePools := largeIdlePools(s.waits)
	for _, w := range s.waits {
		for p := range w.parts {
			sample := w.sample(p)
			switch {
			case p.labels.Cause == model.CauseIdle:
				if idlePools.has(w) {
					sample.Thread = model.Thread{Name: w.pool}
				}
				summed.add(w.place, sample, 0)
			case s.options.Timestamps:
				at := s.start.Add(max(min(p.end.Sub(s.start), end.Sub(s.start)-1), 0))
				sample.Count, sample.Times = int64(math.Round(w.waits(p))), []time.Time{at}
				timed = append(timed, sample)
			default:
				summed.add(w.place, sample, w.waits(p))
			}
		}
	}
	for cause, lost := range s.lost {
		timed = append(timed, model.Sample{Stack: lostStack, Wait: model.WaitLabels{Cause: cause}, Value: int64(lost)})
	}
	return append(timed, summed.all()...)
}

// locks returns the lock profile, and whether any of its samples was scaled up to represent other waits.
func (s *source) locks() (_ []model.Sample, thinned bool) {
	var summed sums
	for _, w := range s.waits {
		for p := range w.parts {
			if p.labels.Cause == model.CauseLock {
				sample := w.sample(p)
				sample.Wait, thinned = model.WaitLabels{}, thinned || w.Unmounted || p.weight != p.length
				summed.add(w.place, sample, w.waits(p))
			}
		}
	}
	if lost := s.lost[model.CauseLock]; lost > 0 {
		summed.add(nil, model.Sample{Stack: lostStack, Value: int64(lost)}, 0)
	}
	return summed.all(), thinned
}

var unknownOwner = model.Mark(marker.UnknownOwner)

// lockOwners returns the owners' stacks, with the lock's class for a leaf, weighted by the time that others waited.
func (s *source) lockOwners(held holdings) []model.Sample {
	unmatched, classes := map[unwinder.LockID]float64{}, map[unwinder.LockID]*model.Location{}
	var summed sums
	ownerless := func(class *model.Location, weight float64) {
		summed.add(nil, model.Sample{Stack: withLeaf(class, model.Stack{unknownOwner}), Value: int64(weight)}, 0)
	}
	for _, w := range s.waits {
		for p := range w.parts {
			if p.labels.Cause == model.CauseLock && w.Lock == 0 {
				ownerless(w.class, float64(p.weight))
			} else if p.labels.Cause == model.CauseLock {
				unmatched[w.Lock], classes[w.Lock] = unmatched[w.Lock]+held.blame(w.Lock, p, float64(p.weight)), w.class
			}
		}
	}
	for lock, weight := range unmatched {
		if weight >= 1 && !held.spread(lock, weight) {
			ownerless(classes[lock], weight)
		}
	}
	if lost := s.lost[model.CauseLock]; lost > 0 {
		summed.add(nil, model.Sample{Stack: lostStack, Value: int64(lost)}, 0)
	}
	held.followChains()
	for lock, samples := range held.byLock {
		for _, owner := range samples {
			if owner.blamed >= 1 {
				sample := owner.sample(owner.part)
				sample.Stack, sample.Value = withLeaf(classes[lock], owner.java), int64(owner.blamed)
				summed.add(owner.place, sample, 0)
			}
		}
	}
	return summed.all()
}

func withLeaf(class *model.Location, stack model.Stack) model.Stack {
	if class == nil {
		return stack
	}
	return append(model.Stack{class}, stack...)
}

// wall returns the samples of the wall profile that are off the CPU. Each counts as many as a timer would have taken.
func (s *source) wall(period time.Duration) []model.Sample {
	var summed sums
	for _, w := range s.waits {
		for p := range w.parts {
			sample := model.Sample{Stack: w.all, Thread: w.thread, Link: w.link, Endpoint: w.endpoint, State: w.stateIn(p), Value: int64(p.weight)}
			summed.add(w.place, sample, float64(p.weight)/float64(period))
		}
	}
	for _, lost := range s.lost {
		summed.add(nil, model.Sample{Stack: lostStack, Value: int64(lost)}, float64(lost)/float64(period))
	}
	return summed.all()
}

// stateIn returns the thread's state during a part of its wait. The JVM's own threads have none.
func (w *wait) stateIn(p part) string {
	if p.asleep && w.kind == unwinder.InObjectWait && w.state == "blocked" && !w.Open {
		return "waiting" // It was notified just before it woke.
	}
	return w.state
}
