package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// maxKeptFrames limits the total size of one JVM's cached stacks to 32 MiB. Their number is limited by the size of the
// kernel's map of counts.
const maxKeptFrames = 1 << 22

// maxKeptThreads is the number of threads that the kernel can count in two intervals.
const maxKeptThreads = 1 << 16

// namer is a naming.Namer.
type namer interface {
	Stack([]unwinder.Frame) model.Stack
	Thread(*unwinder.Record) model.Thread
}

// samples turns the kernel's counts for one JVM into profiles. A count only refers to its stack and its
// thread, which the kernel sent when they first appeared. So both are kept until an interval passes without
// a count of them, as Unwinder.Collect requires.
type samples struct {
	options *Options
	names   namer
	pid     model.PID
	// resend asks the kernel for a key's stack and thread again.
	resend func(unwinder.Key)
	// request counts a sample's span as read or not, and returns its endpoint. It may be nil.
	request  func(key unwinder.Key, walks int64) string
	stats    *stats
	stacks   map[unwinder.StackHash]*keptStack
	threads  map[threadKey]*keptThread
	frames   int
	interval int
	start    time.Time
	timed    timedSamples
	// collectors holds the signals that build their profile themselves, by the purpose of its samples.
	collectors [len(profileTypes)]signal.Collector
	// lostTimes counts the timestamped CPU samples dropped in this interval for lack of room.
	lostTimes int64
}

type keptStack struct {
	stack   model.Stack
	failure marker.Marker
	// unnamed is set if a frame was left unnamed by the rate limit on naming. A later attempt may succeed.
	unnamed bool
	lastUse
}

// lastUse says how long the kernel assumes that we keep a stack or a thread.
type lastUse struct {
	// used is the last interval in which it was sent or counted.
	used int
	// arrived is when it was last sent, and waited when a wait last referred to it. A JVM that is behind with its
	// reports gets both intervals before their counts.
	arrived, waited time.Time
}

// expired reports whether it may be forgotten at the end of an interval.
func (u lastUse) expired(interval int, start, end time.Time) bool {
	return u.used < interval && !u.arrived.After(end) && u.waited.Before(start)
}

type threadKey struct {
	tid       model.ThreadID
	virtualID int64
	identity  unwinder.IdentityHash
}

type keptThread struct {
	thread model.Thread
	// unidentified is the record, if the kernel could not read the thread's name. Such a thread is named again for its
	// first count, when more is known of whether it gets renamed.
	unidentified *unwinder.Record
	lastUse
}

func threadOf(key unwinder.Key) threadKey {
	return threadKey{model.ThreadID(key.TID), key.VirtualID, key.Identity}
}

func newSamples(options *Options, names namer, resend func(unwinder.Key), stats *stats) *samples {
	return &samples{
		options: options, names: names, resend: resend, stats: stats, start: time.Now(),
		stacks: map[unwinder.StackHash]*keptStack{}, threads: map[threadKey]*keptThread{},
	}
}

// add resolves a record's stack and thread to names at once, before their classes are unloaded or objects freed.
func (s *samples) add(record *unwinder.Record) {
	if !record.Time.IsZero() {
		if !s.timed.add(record.Key, record.Time) {
			s.stats.dropOf(s.pid, "times_full", 1)
			s.lostTimes++
		}
		return
	}
	if !record.ThreadOnly {
		s.addStack(record)
	}
	key, use := threadOf(record.Key), lastUse{used: s.interval, arrived: time.Now()}
	if known := s.threads[key]; known != nil {
		use.waited = known.waited
	} else if len(s.threads) >= maxKeptThreads {
		return
	}
	thread := &keptThread{thread: s.names.Thread(record), lastUse: use}
	if record.JavaThread && record.Key.Identity == 0 && record.Key.VirtualID == 0 {
		thread.unidentified = &unwinder.Record{Key: record.Key, Thread: record.Thread, JavaThread: true, Comm: record.Comm}
	}
	s.threads[key] = thread
}

func (s *samples) addStack(record *unwinder.Record) {
	kept := s.stacks[record.Key.Stack]
	if kept != nil && kept.unnamed {
		s.forget(record.Key.Stack)
		kept = nil
	}
	if kept == nil {
		if s.frames >= maxKeptFrames {
			return
		}
		kept = &keptStack{stack: s.names.Stack(record.Frames)}
		kept.failure = kept.stack.Failure()
		kept.unnamed = slices.ContainsFunc(kept.stack, func(l *model.Location) bool { return model.Stack{l}.Failure() == marker.NamingLimit })
		s.stacks[record.Key.Stack], s.frames = kept, s.frames+kept.size()
	}
	kept.used, kept.arrived = s.interval, time.Now()
}

func (s *samples) forget(hash unwinder.StackHash) {
	s.frames -= s.stacks[hash].size()
	delete(s.stacks, hash)
}

func (k *keptStack) size() int {
	const overhead = 16
	return overhead + len(k.stack)
}

// lostStack replaces a stack that was dropped in transit or did not fit, so that the profile's total stays right.
var lostStack = model.Stack{model.Mark(marker.LostStack)}

// sample looks up a count's stack and thread, and asks the kernel to resend any that is missing or unnamed.
func (s *samples) sample(count unwinder.Count) (sample model.Sample, failure marker.Marker) {
	key := threadOf(count.Key)
	sample = model.Sample{
		Stack: lostStack, Thread: model.Thread{ID: key.tid, VirtualID: key.virtualID},
		State: threadState(count.Key.Status), Count: count.Count, Value: count.Value,
		Link: model.Link{Trace: count.Key.Span.Trace, Span: count.Key.Span.ID},
	}
	failure = marker.LostStack
	if count.Key.Stack == 0 {
		return sample, failure
	}
	if s.request != nil {
		sample.Endpoint = s.request(count.Key, walksOf(count))
	}
	s.keep(count.Key, time.Time{})
	stack, thread := s.stacks[count.Key.Stack], s.threads[key]
	if stack != nil {
		sample.Stack, failure = stack.stack, stack.failure
	}
	if thread != nil {
		if thread.unidentified != nil {
			thread.thread, thread.unidentified = s.names.Thread(thread.unidentified), nil
		}
		sample.Thread = thread.thread
	}
	if stack == nil || thread == nil {
		s.stats.dropOf(s.pid, "stacks_full", 1)
	}
	if stack == nil || thread == nil || stack.unnamed {
		s.resend(count.Key)
	}
	return sample, failure
}

// ofWait returns the stack and thread of an off-CPU wait. The kernel sends each wait at once instead of counting it.
func (s *samples) ofWait(key unwinder.Key) model.Sample {
	sample, failure := s.sample(unwinder.Count{Key: key})
	s.keep(key, time.Now())
	s.stats.update(func(stats *Stats) {
		stats.Samples[model.OffCPU]++
		if failure != marker.None {
			stats.UnwindFailures[failure.Reason()]++
		}
	})
	return sample
}

var profileTypes = [...]model.ProfileType{
	unwinder.CPU: model.CPU, unwinder.Wall: model.Wall, unwinder.Alloc: model.Alloc, unwinder.OffCPU: model.OffCPU, unwinder.Exceptions: model.Exceptions,
}

// profiles ends an interval, and returns its profiles.
func (s *samples) profiles(counts []unwinder.Count, end time.Time) []model.Profile {
	var byPurpose [len(profileTypes)][]model.Sample
	times := s.timed.take(s.start, end)
	for key, moments := range times {
		counts = append(counts, cpuCount(s.options, key, int64(len(moments))))
	}
	if s.lostTimes > 0 {
		counts, s.lostTimes = append(counts, cpuCount(s.options, unwinder.Key{Purpose: unwinder.CPU}, s.lostTimes)), 0
	}
	for _, count := range counts {
		purpose := count.Key.Purpose
		sample, failure := s.sample(count)
		sample.Times = times[count.Key]
		if collector := s.collectors[purpose]; collector != nil {
			collector.Add(count.Key, sample)
		} else {
			byPurpose[purpose] = append(byPurpose[purpose], sample)
		}
		walks := walksOf(count)
		s.stats.update(func(stats *Stats) {
			stats.Samples[profileTypes[purpose]] += walks
			if failure != marker.None {
				stats.UnwindFailures[failure.Reason()] += walks
			}
		})
	}
	var profiles []model.Profile
	for purpose, samples := range byPurpose {
		// An enabled profile is reported even without samples, to show that this time was observed.
		if len(samples) > 0 || s.period(unwinder.Purpose(purpose)) > 0 {
			profiles = append(profiles, model.Profile{
				Type: profileTypes[purpose], Start: s.start, Duration: end.Sub(s.start), Period: s.period(unwinder.Purpose(purpose)), Samples: samples,
			})
		}
	}
	// These samples came just after the end of the interval.
	for key := range s.timed.byKey {
		s.keep(key, time.Time{})
	}
	s.expire(end)
	return profiles
}

// walksOf returns 1 for the profiles whose counts are estimates of objects and contentions, not numbers of walks.
func walksOf(count unwinder.Count) int64 {
	if count.Key.Purpose == unwinder.CPU || count.Key.Purpose == unwinder.Wall {
		return count.Count
	}
	return 1
}

func cpuCount(o *Options, key unwinder.Key, n int64) unwinder.Count {
	return unwinder.Count{Key: key, Count: n, Value: n * int64(unwinder.Period(o.CPUFrequency))}
}

func (s *samples) period(purpose unwinder.Purpose) time.Duration {
	switch {
	case purpose == unwinder.CPU && s.options.CPUFrequency > 0:
		return unwinder.Period(s.options.CPUFrequency)
	case purpose == unwinder.Wall && s.options.WallFrequency > 0:
		return unwinder.Period(s.options.WallFrequency)
	default:
		return 0
	}
}

// keep marks a key's stack and thread as used in this interval, and by a wait unless that time is zero.
func (s *samples) keep(key unwinder.Key, waited time.Time) {
	use := func(u *lastUse) { u.used, u.waited = s.interval, cmp.Or(waited, u.waited) }
	if stack := s.stacks[key.Stack]; stack != nil {
		use(&stack.lastUse)
	}
	if thread := s.threads[threadOf(key)]; thread != nil {
		use(&thread.lastUse)
	}
}

// expire ends an interval, and forgets what the kernel no longer assumes that we have.
func (s *samples) expire(end time.Time) {
	for hash, kept := range s.stacks {
		if kept.expired(s.interval, s.start, end) {
			s.forget(hash)
		}
	}
	maps.DeleteFunc(s.threads, func(_ threadKey, kept *keptThread) bool { return kept.expired(s.interval, s.start, end) })
	s.start, s.interval = end, s.interval+1
}

// threadState names the JVMTI bits in java.lang.Thread's status. The VM's own threads have none.
func threadState(status uint32) string {
	state := javathread.StatusOf(status)
	if state == javathread.StatusNew || state == javathread.StatusTerminated {
		return ""
	}
	return string(state)
}
