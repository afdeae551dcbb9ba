package discovery

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	maxWatched  = 1024
	maxVerdicts = 1 << 17

	// The pause after a batch bounds how often a busy host wakes the Watcher.
	batchPause   = 20 * time.Millisecond
	longestPause = 250 * time.Millisecond
	// lossRescanPause bounds how often lost records cause a scan.
	lossRescanPause = time.Second
	rescanInterval  = time.Minute
)

// Watcher reports JVMs as they start. It sleeps until the kernel sends it a record.
type Watcher struct {
	filter Filter
	found  func(*Process)
	failed func(model.PID, error)
	feed   *feed

	// Only one goroutine at a time uses these: that of Watch, then that of run.
	limit    int
	watched  map[model.PID]*Process
	verdicts map[model.PID]verdict

	running   sync.WaitGroup
	closeOnce sync.Once
}

// verdict is what the Watcher remembers of a process, until a scan finds it gone.
type verdict struct {
	start ticks
	// size is the size of the address space. While it is unchanged, a scan assumes that no library was loaded.
	size uint
	// foundAuxv identifies the program that was passed to the found callback. It may outlive its Process.
	foundAuxv []byte
	// reported is set once the process has been passed to the failed callback.
	reported bool
}

// Watch calls found once for each JVM that passes the filter: for those that run now before it returns,
// and for later ones as they load libjvm, which is before they are ready to be read. The callee owns the
// Process. failed is called once for a JVM that cannot be opened or is past the limit of 1,024.
// Calls come one at a time, must be quick, and must not call the Watcher's Close.
func Watch(filter Filter, found func(*Process), failed func(model.PID, error)) (*Watcher, error) {
	if err := checkProc(); err != nil {
		return nil, err
	}
	w := newWatcher(filter, found, failed)
	var err error
	// The feed opens first, so that no JVM starts unseen during the scan.
	if w.feed, err = openFeed(); err != nil {
		return nil, err
	}
	if err := w.scan(); err != nil {
		w.feed.close()
		return nil, err
	}
	w.running.Go(w.run)
	return w, nil
}

func newWatcher(filter Filter, found func(*Process), failed func(model.PID, error)) *Watcher {
	return &Watcher{
		filter: filter, found: found, failed: failed, limit: maxWatched,
		watched: map[model.PID]*Process{}, verdicts: map[model.PID]verdict{},
	}
}

// Close stops the Watcher; no call comes after it returns. The Processes stay open and still report exit.
func (w *Watcher) Close() error {
	w.closeOnce.Do(func() {
		w.feed.interrupt()
		w.running.Wait()
		w.feed.close()
	})
	return nil
}

func (w *Watcher) run() {
	batch := news{changes: map[model.PID]change{}}
	lastScan := time.Now()
	untilScan := func() time.Duration {
		if batch.lost {
			return lossRescanPause - time.Since(lastScan)
		}
		return rescanInterval - time.Since(lastScan)
	}
	for pause := batchPause; ; {
		waiting := time.Now()
		if len(batch.changes) == 0 && !batch.isThreadStorm() {
			w.feed.wait(untilScan())
		}
		w.feed.drain(&batch)
		// On a host that starts other programs all the time, the batches grow.
		pause = min(2*pause, longestPause)
		if time.Since(waiting) > longestPause {
			pause = batchPause
		}
		for pid, c := range batch.changes {
			w.apply(pid, c)
			if w.watched[pid] != nil {
				pause = batchPause
			}
		}
		clear(batch.changes)
		if untilScan() <= 0 {
			if unheard := w.feed.renew(); unheard || batch.lost {
				for _, p := range w.watched {
					p.signalRemapped()
				}
			}
			batch.lost = w.scan() != nil // Out of descriptors, say: try again soon.
			lastScan = time.Now()
		}
		if !w.pauseAfter(&batch, pause) {
			return
		}
	}
}

// pauseAfter begins the next batch, and reports false once the Watcher is closed.
//
// Each thread's records add about 4% to what it costs its process. In a storm of threads the feed is therefore
// off for most of the time, and scans find what it would have told.
func (w *Watcher) pauseAfter(batch *news, pause time.Duration) bool {
	storm := batch.isThreadStorm()
	batch.threadRecords = 0
	if storm {
		batch.lost = true
		return w.feed.suspend(lossRescanPause)
	}
	return w.feed.gather(pause, batch)
}

func (w *Watcher) apply(pid model.PID, c change) {
	if p := w.watched[pid]; p != nil {
		// An exec record may be older than the JVM, so it is only a reason to check.
		if c == mappedFile || p.running() {
			if c&mappedFile != 0 {
				p.signalRemapped()
			}
			return
		}
		delete(w.watched, pid)
	}
	if c&loadedJVM != 0 && w.filter.mayMatch(pid) {
		w.examine(pid, true)
	}
}

func (w *Watcher) scan() error {
	pids, err := w.filter.candidates()
	if err != nil {
		return err
	}
	maps.DeleteFunc(w.watched, func(_ model.PID, p *Process) bool { return !p.running() })
	maps.DeleteFunc(w.verdicts, func(pid model.PID, _ verdict) bool {
		_, exists := slices.BinarySearch(pids, pid)
		return !exists
	})
	for _, pid := range pids {
		if w.watched[pid] == nil {
			w.examine(pid, false)
		}
	}
	return nil
}

// examine inspects a process that is not watched, and reports it if it is a new JVM.
func (w *Watcher) examine(pid model.PID, loadedJVM bool) {
	stat, err := readStat(pid)
	if err != nil {
		err = explain(pid, err)
		if loadedJVM && !isGone(err) {
			w.failed(pid, err)
		}
		return
	}
	v, known := w.verdicts[pid]
	if !known || v.start != ticks(stat.Starttime) {
		v = verdict{start: ticks(stat.Starttime)}
	} else if v.size == stat.VSize && v.size != 0 && !v.reported && !loadedJVM {
		return
	}
	v.size = stat.VSize

	p, err := w.admit(pid, loadedJVM, v)
	switch {
	case p != nil:
		v.foundAuxv, v.reported = p.auxv, false
		w.watched[pid] = p
		w.found(p)
	case err != nil && !v.reported && worthReporting(pid, err, loadedJVM || w.filter.names(pid)):
		v.reported = true
		w.failed(pid, err)
	}
	if known || len(w.verdicts) < maxVerdicts {
		w.verdicts[pid] = v
	}
}

// admit opens a JVM. It returns neither Process nor error for one that is filtered out or was found before.
func (w *Watcher) admit(pid model.PID, loadedJVM bool, v verdict) (*Process, error) {
	p, err := open(pid, openOptions{filter: w.filter, loadedJVM: loadedJVM})
	if err != nil {
		return nil, err
	}
	if !w.filter.matches(p) || bytes.Equal(p.auxv, v.foundAuxv) {
		return nil, p.Close()
	}
	maps.DeleteFunc(w.watched, func(_ model.PID, p *Process) bool { return p.ended() })
	if len(w.watched) >= w.limit {
		_ = p.Close() // Nothing was written.
		return nil, explain(pid, ErrTooManyJVMs)
	}
	return p, nil
}
