package engine

import (
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// maxKeptFrames bounds the stacks that one JVM keeps, at 32 MiB. The kernel's counts bound their number.
const maxKeptFrames = 1 << 22

// maxKeptThreads is as many as the kernel can count in two intervals.
const maxKeptThreads = 1 << 16

// samples joins one JVM's named stacks with the kernel's counts. It keeps a stack or a thread for one
// interval after its last use: the kernel counts an idle thread again without sending its stack.
type samples struct {
	options  *Options
	names    *naming.Namer
	stats    *stats
	stacks   map[unwinder.StackHash]*keptStack
	threads  map[threadKey]*keptThread
	frames   int
	interval int
	start    time.Time
}

type keptStack struct {
	stack   model.Stack
	failure marker.Marker
	used    int
}

type threadKey struct {
	tid       model.ThreadID
	virtualID int64
}

type keptThread struct {
	thread model.Thread
	used   int
}

func threadOf(key unwinder.Key) threadKey { return threadKey{model.ThreadID(key.TID), key.VirtualID} }

func newSamples(options *Options, names *naming.Namer, stats *stats) *samples {
	return &samples{
		options: options, names: names, stats: stats, start: time.Now(),
		stacks: map[unwinder.StackHash]*keptStack{}, threads: map[threadKey]*keptThread{},
	}
}

// add names a stack now, while its classes are still loaded.
func (s *samples) add(record *unwinder.Record) {
	kept := s.stacks[record.Key.Stack]
	if kept != nil && kept.failure == marker.NamingLimit {
		// That passes, so the stack gets another try.
		delete(s.stacks, record.Key.Stack)
		s.frames, kept = s.frames-kept.size(), nil
	}
	if kept == nil {
		if s.frames >= maxKeptFrames {
			return // Its count is dropped, and counted, at the end of the interval.
		}
		kept = &keptStack{stack: s.names.Stack(record.Frames)}
		kept.failure = kept.stack.Failure()
		s.stacks[record.Key.Stack], s.frames = kept, s.frames+kept.size()
	}
	kept.used = s.interval
	if thread := s.threads[threadOf(record.Key)]; thread != nil {
		*thread = keptThread{s.names.Thread(record), s.interval}
	} else if len(s.threads) < maxKeptThreads {
		s.threads[threadOf(record.Key)] = &keptThread{s.names.Thread(record), s.interval}
	}
}

func (k *keptStack) size() int {
	const overhead = 16
	return overhead + len(k.stack)
}

var profileTypes = [...]model.ProfileType{unwinder.CPU: model.CPU, unwinder.Wall: model.Wall, unwinder.Alloc: model.Alloc, unwinder.Lock: model.Lock}

// profiles ends an interval.
func (s *samples) profiles(counts []unwinder.Count, end time.Time) []model.Profile {
	var byPurpose [len(profileTypes)][]model.Sample
	s.stats.update(func(stats *Stats) {
		for _, count := range counts {
			purpose := count.Key.Purpose
			stack, thread := s.stacks[count.Key.Stack], s.threads[threadOf(count.Key)]
			if stack == nil || thread == nil {
				stats.Dropped["stacks_full"]++
				continue
			}
			stack.used, thread.used = s.interval, s.interval
			sample := model.Sample{Stack: stack.stack, Thread: thread.thread, State: threadState(count.Key.Status), Count: count.Count, Value: count.Value}
			byPurpose[purpose] = append(byPurpose[purpose], sample)
			// The counts of the other profiles are estimates of objects and contentions, not numbers of walks.
			walks := int64(1)
			if purpose == unwinder.CPU || purpose == unwinder.Wall {
				walks = count.Count
			}
			stats.Samples[profileTypes[purpose]] += walks
			if stack.failure != marker.None {
				stats.UnwindFailures[stack.failure.Reason()] += walks
			}
		}
	})
	var profiles []model.Profile
	for purpose, samples := range byPurpose {
		if len(samples) > 0 {
			profiles = append(profiles, model.Profile{
				Type: profileTypes[purpose], Start: s.start, Duration: end.Sub(s.start), Period: s.period(unwinder.Purpose(purpose)), Samples: samples,
			})
		}
	}
	s.expire()
	s.start = end
	return profiles
}

func (s *samples) period(purpose unwinder.Purpose) time.Duration {
	switch purpose {
	case unwinder.CPU:
		return unwinder.Period(s.options.CPUFrequency)
	case unwinder.Wall:
		return unwinder.Period(s.options.WallFrequency)
	default:
		return 0
	}
}

func (s *samples) expire() {
	for hash, kept := range s.stacks {
		if kept.used < s.interval {
			delete(s.stacks, hash)
			s.frames -= kept.size()
		}
	}
	for key, kept := range s.threads {
		if kept.used < s.interval {
			delete(s.threads, key)
		}
	}
	s.interval++
}

// threadState names the JVMTI bits in java.lang.Thread's status. The VM's own threads have none.
func threadState(status uint32) string {
	state := hotspot.StatusOf(status)
	if state == hotspot.ThreadNew || state == hotspot.ThreadTerminated {
		return ""
	}
	return string(state)
}
