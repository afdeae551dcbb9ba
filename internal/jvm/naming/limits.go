package naming

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Limits on naming. A JVM controls how many frames it has, how long their names are and how much must be read for them.
const (
	// maxHeldBytes bounds one JVM's names, wherever they are held.
	maxHeldBytes = 64 << 20
	// maxCached bounds the entries of each cache.
	maxCached     = 1 << 15
	maxTableBytes = 8 << 20
	// Naming may use 1/timeShare of a core on average, with bursts of up to timeBurst.
	timeShare = 4
	timeBurst = 4 * time.Second
)

// overLimit is the placeholder for a new frame while its JVM is at one of those limits.
var overLimit = model.Mark(marker.NamingLimit)

type limits struct {
	// held is the bytes of live names. It falls only when Go's GC frees them, since stacks and reports keep names long
	// after a cache has dropped them.
	held         *atomic.Int64
	debt         bounded.Debt
	forgot, aged time.Time
}

// hold counts an object's bytes for as long as it lives.
func hold[T any](l *limits, object *T, bytes int) {
	const overhead = 128
	held, charge := l.held, int64(bytes+overhead)
	held.Add(charge)
	runtime.AddCleanup(object, func(charge int64) { held.Add(-charge) }, charge)
}

// holdLocation counts a location's bytes, except its Java methods, which are counted once for all their locations.
func (l *limits) holdLocation(location *model.Location) {
	const lineBytes = 16
	bytes := lineBytes * len(location.Lines)
	if len(location.Lines) == 1 && !location.Lines[0].Function.Java {
		bytes += len(location.Lines[0].Function.Name) + len(location.Lines[0].Function.SystemName)
	}
	hold(l, location, bytes)
}

func (l *limits) inTime(now time.Time) bool { return l.debt.Owed(now) < timeShare*timeBurst }

// spend runs some work and charges its CPU time. Charging wall time would let a collector that waits for a CPU on a
// busy host reach the limit with almost no work done.
func (l *limits) spend(now time.Time, work func()) {
	l.debt.Add(now, timeShare*cputime.Of(work))
}

// hasRoom reports whether more names fit. If not, it empties the caches, which frees the names that nothing else holds.
func (n *Namer) hasRoom(now time.Time) bool {
	const minInterval = time.Minute
	if n.limits.held.Load() < maxHeldBytes {
		return true
	}
	if now.Sub(n.limits.forgot) > minInterval {
		n.limits.forgot = now
		n.locations.Clear()
		n.functions.Clear()
		n.places.Clear()
		n.guesses.Clear()
		n.code.Forget()
	}
	return false
}

// lifetime is how long a name that is not used stays cached, at least.
const lifetime = 2 * time.Minute

// Age evicts names that are no longer used. Without it, a JVM that keeps creating classes or threads would fill every
// cache with dead entries.
func (n *Namer) Age(now time.Time) {
	if now.Sub(n.limits.aged) < lifetime {
		return
	}
	n.limits.aged = now
	n.locations.Age()
	n.functions.Age()
	n.places.Age()
	n.guesses.Age()
	n.tables.Age()
	n.threads.known.Age()
	n.code.Age()
}
