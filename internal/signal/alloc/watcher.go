package alloc

import (
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const (
	// A watched stretch is this many times the size of the object at which the TLABs run out, so it spans a few
	// iterations of the loop.
	objectsPerStretch = 32
	shortestStretch   = 16 << 10
	// stretchPatience is how long a thread gets to reach all the watched words before a new stretch may replace them.
	stretchPatience = 90 * time.Millisecond
	// After watching, wait this many times the CPU time it used. That limits it to 0.5% of a core, after an initial
	// burst.
	watchPrice  = 200
	watchCredit = time.Minute
	// longestStretch is how long a stretch may stay open at the end of an interval.
	longestStretch = time.Second
)

// watcher samples the allocations of threads that run in a loop. It picks a short stretch of the free part of such a
// thread's TLAB, and sets watchpoints on random words in it. The first write to each is the initialisation of the object
// that covers it.
type watcher struct {
	jvm    *observed.JVM
	layout javathread.AllocationLayout
	tids   observed.OuterTIDs
	site   *unwinder.WatchSite
	open   *stretch
	debt   bounded.Debt
	// next is the earliest time for another stretch, unless all the watchpoints of the open one have fired.
	next       time.Time
	neighbours neighbours
	frames     *bounded.Cache[unwinder.Frame, unwinder.Frame]
	// unverified is set if a loop could not be watched since the last report. told is set once that has been logged.
	unverified, told bool
	stopped          bool
}

// stretch is a part of one TLAB under watch.
type stretch struct {
	began       time.Time
	tid         javathread.TID
	pool        string
	watchpoints []*unwinder.Watchpoint
	fired       int
	// armed is the TLAB just after the watchpoints were set.
	armed javathread.TLAB
	// hits are the allocations found, by their TLAB. A word that the thread passed too soon is found after a GC.
	hits map[remote.Size][]hit
}

// noteLoop handles the kernel's notice that a thread's TLABs keep running out at the same allocations.
func (w *watcher) noteLoop(record *unwinder.Record) {
	const objectSize = 1 // ALLOC_SIZE in alloc.h
	now := time.Now()
	finished := w.open != nil && w.open.fired == unwinder.MaxWatchpoints
	if w.stopped || now.Before(w.next) && !finished || w.debt.Owed(now) > watchCredit {
		return
	}
	w.charge(func() {
		w.closeStretch()
		w.noteFailure(w.openStretch(record, remote.Size(record.Event.Arguments[objectSize])))
	})
	w.next = now.Add(stretchPatience)
}

func (w *watcher) charge(work func()) { w.debt.Add(time.Now(), watchPrice*cputime.Of(work)) }

func (w *watcher) noteFailure(err error) {
	// A thread may end at any time, and a TLAB that is being replaced cannot be read.
	var refusal unix.Errno
	if !errors.As(err, &refusal) || refusal == unix.ESRCH {
		return
	}
	w.unverified = true
	if refusal == unix.ENOSPC {
		err = errors.New("the thread's debug registers are in use, as by a debugger or another jvmtap")
	}
	if !w.told {
		w.told = true
		w.jvm.Logger.Warn("Hardware watchpoints are not available, so the alloc profile may divide the bytes of a tight loop wrongly", zap.Error(err))
	}
}

func (w *watcher) openStretch(record *unwinder.Record, objectSize remote.Size) error {
	err := w.prepare()
	if err != nil {
		return err
	}
	tid, err := w.tids.Of(w.jvm, record.Key.TID)
	if err != nil {
		return nil // The thread has ended.
	}
	s := &stretch{began: time.Now(), tid: record.Key.TID, pool: w.neighbours.poolOf(w.jvm.Names.Thread(record).Name), hits: map[remote.Size][]hit{}}
	w.open = s
	for range unwinder.MaxWatchpoints {
		watchpoint, err := w.site.Open(tid)
		if err != nil {
			return err
		}
		s.watchpoints = append(s.watchpoints, watchpoint)
	}
	threads := w.jvm.VM.JavaThreads
	tlab, err := threads.TLAB(record.Thread, &w.layout)
	if err != nil || tlab.End-tlab.Top < remote.WordSize {
		return err
	}
	for i, word := range pickWords(tlab, objectSize) {
		err = errors.Join(err, s.watchpoints[i].Watch(word))
	}
	armed, readErr := threads.TLAB(record.Thread, &w.layout)
	if readErr != nil {
		s.tid = 0 // New objects could not be told from old ones.
	}
	s.armed = armed
	return err
}

func (w *watcher) prepare() (err error) {
	if w.site != nil {
		return nil
	}
	thread := unwinder.CurrentThread()
	w.site, err = w.jvm.Target.NewWatchSite(thread.Load(w.layout.Retired, 8), thread.Pointer(w.layout.TLABStart), thread.Pointer(w.layout.TLABTop))
	w.frames = bounded.New[unwinder.Frame, unwinder.Frame](maxAllocations)
	w.jvm.HandleSite(w.site.ID(), func(record *unwinder.Record) { w.charge(func() { w.addHit(record) }) })
	return err
}

// pickWords chooses a stretch in the far half of a TLAB's free part, which leaves time to set the watchpoints.
func pickWords(tlab javathread.TLAB, objectSize remote.Size) (words [unwinder.MaxWatchpoints]remote.Address) {
	free := tlab.End - tlab.Top
	length := min(remote.Address(max(objectsPerStretch*objectSize, shortestStretch)), free)
	start := tlab.End - length - rand.N((free-length)/2+1)
	for i := range words {
		words[i] = (start + rand.N(length)) &^ (remote.WordSize - 1)
	}
	return words
}

func (w *watcher) addHit(record *unwinder.Record) {
	s, arguments := w.open, &record.Event.Arguments
	if s == nil || record.Key.TID != s.tid || record.Event.End.Before(s.began) {
		return
	}
	s.fired++
	word, retired := remote.Address(arguments[unwinder.WatchAddress]), remote.Size(arguments[unwinder.WatchRetired])
	start, top := remote.Address(arguments[unwinder.WatchTLABStart]), remote.Address(arguments[unwinder.WatchTLABTop])
	// Any other write is to an object that was there before, or fills the end of a TLAB that is given up.
	alreadyThere := s.armed.Start <= word && word < s.armed.Top && start == s.armed.Start && top >= s.armed.Top
	if word < start || word >= top || alreadyThere {
		return
	}
	found, ok := w.name(record.Frames, int64(arguments[unwinder.WatchSize]))
	if ok {
		found.pool, found.tlabSize = s.pool, int64(s.armed.End-s.armed.Start)
		s.hits[retired] = append(s.hits[retired], found)
	}
}

// name resolves a watchpoint's stack to the code that allocated the object. If size is not 0, the first frame is the
// object's class.
func (w *watcher) name(frames []unwinder.Frame, size int64) (hit, bool) {
	top := min(size, 1)
	if int64(len(frames)) <= top {
		return hit{}, false
	}
	call, known := w.frames.Get(frames[top])
	if !known {
		resolved, ok := w.jvm.Names.AllocationFrame(frames[top], w.layout.TLABTop)
		if ok {
			call = resolved
		}
		w.frames.Put(frames[top], call)
	}
	if call.Address == 0 {
		return hit{}, false
	}
	frames[top] = call
	return hit{call: call, stack: w.jvm.Names.Stack(frames), size: size}, true
}

func (w *watcher) closeStretch() {
	if w.open == nil {
		return
	}
	for _, watchpoint := range w.open.watchpoints {
		_ = watchpoint.Close() // Closing only releases descriptors.
	}
	for _, hits := range w.open.hits {
		w.neighbours.add(hits)
	}
	w.open = nil
}

// correct redistributes the samples' bytes as the watchpoints measured them, if that differs significantly.
func (w *watcher) correct(samples []model.Sample) []model.Sample {
	if w.open != nil && time.Since(w.open.began) > longestStretch {
		w.closeStretch()
	}
	corrected := w.neighbours.correct(samples)
	if !w.stopped {
		_ = w.jvm.Target.SetLoopNoticePeriod(max(w.neighbours.pause, unwinder.ShortestLoopNotice)) // It fails once the JVM has ended.
	}
	return corrected
}

func (w *watcher) takeUnverified() bool {
	unverified := w.unverified
	w.unverified = false
	return unverified
}

func (w *watcher) stop() {
	w.closeStretch()
	if w.site != nil {
		_ = w.site.Close() // The site is there, or the map is gone.
	}
	w.stopped = true // Notices may still be on their way.
}
