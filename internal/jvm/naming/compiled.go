package naming

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/inlining"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// approximate is the marker frame that separates a location's known frames from its guessed ones.
var approximate = model.Mark(marker.Approximate).Lines[0]

// placeKey is shared by the many instructions that have the same frames.
type placeKey struct {
	compilation codecache.Cookie
	inlining.Place
}

// placed returns the location of a compiled frame, if that needs no read of the JVM's memory.
func (n *Namer) placed(frame unwinder.Frame) (*model.Location, bool) {
	table, _ := n.tables.Get(frame.Cookie)
	if table == nil {
		return nil, false
	}
	return n.places.Get(placeKey{frame.Cookie, table.At(frame.Address, frame.Interrupted)})
}

func (n *Namer) compiled(frame unwinder.Frame) *model.Location {
	nmethod, err := n.code.NMethod(frame.Address, frame.Cookie)
	if err != nil {
		return stale
	}
	key := placeKey{frame.Cookie, n.place(nmethod, frame)}
	location, ok := n.places.Get(key)
	if !ok {
		location = n.locate(nmethod, key.Place)
		n.limits.holdLocation(location)
		n.places.Put(key, location)
	}
	return location
}

func (n *Namer) place(nmethod *codecache.NMethod, frame unwinder.Frame) inlining.Place {
	next := nmethod.Attribute(frame.Address - 1)
	stopped := next == frame.Address && !frame.Interrupted
	// Most compilations are only ever seen as callers, and their code is never read.
	if stopped && !nmethod.Exact || nmethod.Tier == 0 {
		return inlining.Place{Record: next}
	}
	table, ok := n.tables.Get(frame.Cookie)
	if !ok {
		if body, err := n.code.Body(nmethod); err == nil {
			table = inlining.NewTable(&body, nmethod.Tier, func(pc remote.Address) []codecache.Scope { return n.code.Scopes(nmethod, pc) })
		}
		n.tables.Put(frame.Cookie, table)
	}
	switch {
	case table != nil:
		return table.At(frame.Address, frame.Interrupted)
	case nmethod.Exact:
		return inlining.Place{Record: next}
	default:
		// Without the code, which may have been freed, only the compiled method is known.
		return inlining.Place{Record: next, Guessed: len(n.code.Scopes(nmethod, next)) - 1}
	}
}

func (n *Namer) locate(nmethod *codecache.NMethod, place inlining.Place) *model.Location {
	const c2 = 4
	location := &model.Location{Kind: model.C1}
	if nmethod.Tier == 0 {
		location.Kind = model.Stub
	} else if nmethod.Tier >= c2 {
		location.Kind = model.C2
	}
	scopes := []codecache.Scope{{Method: nmethod.Method}}
	if place.Record != 0 {
		scopes = n.code.Scopes(nmethod, place.Record)
	}
	location.Lines = make([]model.Line, len(scopes), len(scopes)+min(place.Guessed, 1))
	for i, scope := range scopes {
		if scope.Method == nil {
			// The names that are known stay, beneath the marker.
			location.Kind, location.Lines[i] = model.Marker, stale.Lines[0]
			location.Lines[0] = stale.Lines[0]
			continue
		}
		location.Lines[i] = n.line(scope)
	}
	if guessed := min(place.Guessed, len(scopes)-1); guessed > 0 {
		location.Lines = slices.Insert(location.Lines, guessed, approximate)
	}
	return location
}

// allGuessed returns a location with all its inlined frames behind the marker. Graal's records are exact only at calls of
// Java methods. Any other, as at an allocation, describes the last side effect, which may be in another inlined method.
func (n *Namer) allGuessed(location *model.Location) *model.Location {
	if len(location.Lines) == 1 {
		return location
	}
	marked, ok := n.guesses.Get(location)
	if !ok {
		lines := slices.DeleteFunc(slices.Clone(location.Lines), func(line model.Line) bool { return line == approximate })
		marked = &model.Location{Kind: location.Kind, Lines: slices.Insert(lines, len(lines)-1, approximate)}
		n.limits.holdLocation(marked)
		n.guesses.Put(location, marked)
	}
	return marked
}

// innermost keeps the given number of a location's innermost lines, and its marker if they are guesses.
func innermost(location *model.Location, count int) *model.Location {
	lines := slices.Clip(location.Lines[:count])
	if location.Guessed() >= count {
		lines = append(lines, approximate)
	}
	return &model.Location{Kind: location.Kind, Lines: lines}
}
