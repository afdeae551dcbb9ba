package waiting

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// place is a stack in which threads wait in one way, with all that follows from that.
type place struct {
	// all has every frame that was walked, and java those from the innermost Java method on. Neither has the class.
	all, java model.Stack
	// class is the frame of the lock or park blocker, or nil. withClass is java with that for its leaf.
	class     *model.Location
	withClass model.Stack
	// kind is the kernel's, corrected by the frames.
	kind  unwinder.WaitKind
	cause model.WaitCause
	// idleness holds unless the thread is in a span or holds a contended lock.
	idleness idleness
	// betweenTasks says that a known pool waits here for its next task.
	betweenTasks bool
	// poller says that the thread is one of the virtual threads in which the JDK polls sockets.
	poller bool

	// marked is when the kernel was last told that the place is idle.
	marked time.Time
	// text is the stack for a span, once one has needed it.
	text string
}

type placeKey struct {
	stack    unwinder.StackHash
	kind     unwinder.WaitKind
	accepted bool
}

// places keeps the places that were seen lately.
type places struct {
	known *bounded.Cache[placeKey, *place]
	// pools has the pool of each thread name.
	pools *bounded.Cache[string, string]
}

func newPlaces() places {
	const maxPlaces, maxFrames, maxNames = 4096, 1 << 17, 1 << 14
	return places{bounded.NewSized[placeKey](maxPlaces, maxFrames, func(p *place) int { return len(p.all) + len(p.text)/8 }), bounded.New[string, string](maxNames)}
}

func (p places) of(hash unwinder.StackHash, w *unwinder.Wait, stack model.Stack) *place {
	key := placeKey{hash, w.Kind, w.LocalPort != 0}
	at, known := p.known.Get(key)
	if known {
		return at
	}
	at = newPlace(key.kind, key.accepted, stack)
	// A stack that was lost or not named may yet come whole.
	if failure := stack.Failure(); failure != marker.LostStack && failure != marker.NamingLimit {
		p.known.Put(key, at)
	}
	return at
}

func (p places) poolOf(thread string) string {
	pool, known := p.pools.Get(thread)
	if !known {
		pool = model.ThreadPool(thread)
		p.pools.Put(thread, pool)
	}
	return pool
}

// noJavaFrames is the placeholder stack for one of the JVM's own threads, such as a GC's.
var noJavaFrames = model.Stack{model.Synthetic(model.Stub, "[no Java frames]")}

func newPlace(kind unwinder.WaitKind, accepted bool, stack model.Stack) *place {
	at := &place{all: stack, kind: kind}
	if stack == nil {
		at.all = model.Stack{}
	}
	if len(stack) > 0 && (stack[0].Kind == model.Class || stack[:1].Failure() == marker.StaleClass) {
		at.class, at.all = stack[0], stack[1:]
	}
	at.java = javaFrames(at.all)
	at.withClass = at.java
	if at.class != nil {
		at.withClass = append(model.Stack{at.class}, at.java...)
	}
	// A thread can be preempted anywhere, so these are many. Their frames decide nothing.
	if kind == unwinder.NoSleep {
		at.cause = model.CauseOther
		return at
	}
	methods := at.java.Methods()
	if kind == unwinder.OnNativeLock && len(methods) > 0 {
		at.kind = kindOfMethod(methods[0])
	}
	if kind == unwinder.OnLock && isLatch(at.class, methods) {
		at.kind = unwinder.InPark
	}
	at.kind = kindOfUnmounted(at.kind, methods)
	at.cause = at.causeOf(methods)
	at.poller = slices.Contains(methods, subPollerLoop)
	at.idleness = at.idlenessOf(methods, accepted)
	at.betweenTasks = at.idleness == knownIdle && innermostRole(methods) == fetchesWork
	return at
}

func isJava(location *model.Location) bool {
	return slices.ContainsFunc(location.Lines, func(line model.Line) bool { return line.Function.Java })
}

func javaFrames(stack model.Stack) model.Stack {
	first := slices.IndexFunc(stack, isJava)
	if first < 0 {
		// A native frame that could not be unwound hides no Java frames, which the JVM's own anchor would have led to.
		first = slices.IndexFunc(stack, func(l *model.Location) bool {
			failure := model.Stack{l}.Failure()
			return failure != marker.None && failure != marker.NativeFrame && failure != marker.UnknownLibrary
		})
	}
	if first < 0 {
		return noJavaFrames
	}
	isNative := func(l *model.Location) bool { return l.Kind != model.Marker && !isJava(l) }
	if !slices.ContainsFunc(stack[first:], isNative) {
		return stack[first:]
	}
	return slices.DeleteFunc(slices.Clone(stack[first:]), isNative)
}

func (at *place) caller() string { return model.Caller(at.java.Methods()) }
