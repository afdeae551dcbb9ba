package heapscan

import (
	"cmp"
	"errors"
	"runtime/debug"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// ErrTooLarge means that a traversal ran out of memory for marking the objects that it has visited.
var ErrTooLarge = errors.New("the live objects are spread over more of the heap than a traversal has memory for")

const (
	// A tile is a part of the heap, of this size, that has its own bitmap.
	tileSize = 512 << 10
	// Go's garbage is given back to the OS after each 2 GiB of the heap.
	tilesPerRelease = 2 << 30 / tileSize
	// A bitmap has one bit for each grain of bytes. With fineGrain, all but objects without fields have their own bit.
	// An object that is smaller than the grain is called small.
	fineGrain, coarseGrain = 16, 24
	smallObjectBits        = 17
	// Small objects are normally only remembered in a cache. After this many in a row, each gets a bit, or a cycle of
	// them would never end. The tiles for those bits have positions from smallTiles on.
	smallChain                = 8
	smallTiles remote.Address = 1 << 62
)

// tile marks the counted objects in one part of the heap.
type tile struct {
	bits []byte
	// sentinel is the first object that was marked. While it stays in place, no GC has emptied the tile.
	sentinel sentinel
	// checked is the epoch in which the sentinel was last checked.
	checked uint32
	bytes   int64
}

// visitedSet remembers which objects a traversal has counted, by their addresses.
type visitedSet struct {
	grain remote.Address
	// offsetMask removes the color bits, by which ZGC gives one object several addresses.
	offsetMask remote.Address
	view       *heapView

	tiles     map[remote.Address]*tile
	last      *tile
	lastIndex remote.Address
	unused    []byte
	// taken counts the bitmaps that have come from unused.
	taken int
	spare [][]byte
	// small is a direct-mapped cache of the most recent small objects.
	small [1 << smallObjectBits]remote.Address
	// chained is set once a small object has a bit.
	chained bool

	// doubtful is the size of the counted objects that would not be recognized if they were reached again.
	doubtful int64
	full     bool
}

// newVisitedSet returns an empty set that keeps its bitmaps in pages. used is how much of the heap is in use.
func newVisitedSet(view *heapView, pages []byte, used remote.Size) *visitedSet {
	s := &visitedSet{grain: coarseGrain, offsetMask: cmp.Or(view.z.OffsetMask, ^remote.Address(0)), view: view, tiles: map[remote.Address]*tile{}, unused: pages}
	// A quarter of the memory is reserved for objects that move or are allocated during the traversal.
	if used != remote.Unknown && used <= remote.Size(len(pages))*8*fineGrain*3/4 {
		s.grain = fineGrain
	}
	return s
}

func (s *visitedSet) isSmall(object heapObject) bool { return remote.Address(object.size) < s.grain }

// position maps an object to a position in the tiles. Small objects are spread out, so that each has its own bit.
func (s *visitedSet) position(object heapObject) remote.Address {
	at := object.at & s.offsetMask
	if s.isSmall(object) {
		return smallTiles + at/fineGrain*coarseGrain
	}
	return at
}

// add marks an object, and reports whether it was new. smalls is as in tracked.
func (s *visitedSet) add(object heapObject, smalls uint8) bool {
	if s.isSmall(object) {
		key := (object.at&s.offsetMask ^ remote.Address(object.class.klass)<<32) * goldenRatio
		slot := &s.small[key>>(64-smallObjectBits)]
		if *slot == key || s.has(object) {
			return false
		}
		if smalls < smallChain || object.size < fineGrain {
			if *slot != 0 {
				s.doubtful += object.size
			}
			*slot = key
			return true
		}
		s.chained = true
	}
	at := s.position(object)
	t := s.tileOf(at/tileSize, object)
	if t == nil {
		return false
	}
	bits, bit := s.bitOf(t, at)
	if *bits&bit != 0 {
		if s.isCurrent(t) {
			return false
		}
		s.doubtful += t.bytes
		clear(t.bits)
		t.sentinel, t.bytes = s.view.newSentinel(object), 0
	}
	*bits |= bit
	t.bytes += object.size
	return true
}

func (s *visitedSet) bitOf(t *tile, at remote.Address) (bits *byte, bit byte) {
	place := uint32(at%tileSize) / uint32(s.grain)
	return &t.bits[place/8], 1 << (place % 8)
}

// has reports whether an object's bit is set. It ignores the cache of small objects.
func (s *visitedSet) has(object heapObject) bool {
	if s.isSmall(object) && (!s.chained || object.size < fineGrain) {
		return false
	}
	at := s.position(object)
	t := s.tiles[at/tileSize]
	if t == nil {
		return false
	}
	bits, bit := s.bitOf(t, at)
	return *bits&bit != 0 && s.view.inPlace(t.sentinel)
}

// isCurrent reports whether a tile's bits still describe what is in it.
func (s *visitedSet) isCurrent(t *tile) bool {
	known := t.checked == s.view.epoch
	t.checked = s.view.epoch
	return known || s.view.inPlace(t.sentinel)
}

func (s *visitedSet) tileOf(index remote.Address, object heapObject) *tile {
	if s.last != nil && s.lastIndex == index {
		return s.last
	}
	t := s.tiles[index]
	if t == nil {
		bits := s.newBits()
		if bits == nil {
			return nil
		}
		t = &tile{bits: bits, sentinel: s.view.newSentinel(object), checked: s.view.epoch}
		s.tiles[index] = t
	}
	s.last, s.lastIndex = t, index
	return t
}

func (s *visitedSet) newBits() (bits []byte) {
	size := int(tileSize/s.grain/8 + 1)
	if len(s.unused) >= size {
		bits, s.unused = s.unused[:size], s.unused[size:]
		// A traversal makes most of its garbage early, and so little later that Go would keep that beside a large bitmap.
		s.taken++
		if s.taken%tilesPerRelease == 0 {
			debug.FreeOSMemory()
		}
		return bits
	}
	if len(s.spare) == 0 && !s.full {
		s.sweep()
		// With fewer free bitmaps than this, the sweeps would take longer than the traversal.
		s.full = len(s.spare) <= len(s.tiles)/64
	}
	if s.full {
		return nil
	}
	bits, s.spare = s.spare[len(s.spare)-1], s.spare[:len(s.spare)-1]
	clear(bits)
	return bits
}

// sweep forgets the tiles that a GC has emptied.
func (s *visitedSet) sweep() {
	s.last = nil
	for index, t := range s.tiles {
		if !s.view.inPlace(t.sentinel) {
			s.doubtful += t.bytes
			s.spare = append(s.spare, t.bits)
			delete(s.tiles, index)
		}
	}
}
