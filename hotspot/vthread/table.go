package vthread

import (
	"iter"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// table is an array of references whose length is a power of two, such as the bins of a ConcurrentHashMap. A null array
// has length 0.
type table struct {
	array  oops.Object
	length int
	first  remote.Offset
	// shift is log2 of an element's size.
	shift uint8
}

// maxBins bounds the length of a table.
const maxBins = 1 << 27

func (l *listing) openTable(r *remote.Reader, array oops.Object) table {
	if array == 0 {
		return table{}
	}
	helper := l.layoutHelper(r, array)
	length := r.I32(remote.Address(array).Add(l.objects.Format.ArrayLength))
	if helper >= 0 || helper&0xfe != 2 || length < 0 || length > maxBins || length&(length-1) != 0 {
		r.Fail("no table of a map at %s", remote.Address(array))
		return table{}
	}
	return table{array: array, length: int(length), first: remote.Offset(uint8(helper >> 16)), shift: uint8(helper)}
}

// layoutHelper reads the layout helper of an object's class. An instance's is its size, with a flag in the lowest bit.
// An array's is negative, and holds the header's size in its third byte and log2 of an element's size in its first.
func (v *Reader) layoutHelper(r *remote.Reader, object oops.Object) int32 {
	return r.I32(remote.Address(v.objects.KlassOf(r, object)).Add(v.objects.Classes.LayoutHelper))
}

func (t table) offset(index int) remote.Offset { return t.first + remote.Offset(index<<t.shift) }

func (l *listing) element(r *remote.Reader, t table, index int) oops.Object {
	return l.load(r, t.array, t.offset(index))
}

// maxWindow is the most bins that occupied takes.
const maxWindow = 1 << 14

// occupied yields each index from one up to another, and whether its element is not null. It takes one read.
func (l *listing) occupied(r *remote.Reader, t table, from, to int) iter.Seq2[int, bool] {
	const colorBits = 16
	window := r.Block(remote.Address(t.array).Add(t.offset(from)), (to-from)<<t.shift, maxWindow*remote.WordSize)
	return func(yield func(int, bool) bool) {
		for i := range len(window) >> t.shift {
			at := remote.Offset(i << t.shift)
			reference := remote.Address(window.U32(at))
			if 1<<t.shift == remote.WordSize {
				reference = window.Pointer(at)
			}
			if l.objects.Format.ColoredLowBits {
				reference >>= colorBits
			}
			if !yield(from+i, reference != 0) {
				return
			}
		}
	}
}

// hashMap is a ConcurrentHashMap. It has a second table while it is resized, and each bin is then in one of the two.
type hashMap struct {
	object oops.Object
	tables [2]table
}

// openMap reads the map that an object, such as a key view, has in its field "map".
func (l *listing) openMap(r *remote.Reader, holder oops.Object) hashMap {
	object := l.field(r, holder, "map")
	return hashMap{object, [2]table{l.openTable(r, l.field(r, object, "table")), l.openTable(r, l.field(r, object, "nextTable"))}}
}

// entry is a node of a hashMap.
type entry struct {
	node, key oops.Object
	hash      int32
}

// readNode returns a node's entry, and the next node of its bin. The key is 0 in a node that only marks a bin.
func (l *listing) readNode(r *remote.Reader, node oops.Object) (_ entry, next oops.Object) {
	fields := l.fieldsOf(r, l.objects.KlassOf(r, node))
	if min(fields.Offset("key"), fields.Offset("hash")) == vmstructs.Absent {
		r.Fail("no entry of a map at %s", remote.Address(node))
	}
	// A TreeBin also links its nodes in a list, which starts at "first".
	return entry{node, l.load(r, node, fields.Offset("key")), r.I32(remote.Address(node).Add(fields.Offset("hash")))},
		l.load(r, node, fields.Offset("first", "next"))
}

// bin returns the entries of one bin.
func (l *listing) bin(r *remote.Reader, t table, index int) (entries []entry) {
	for node := l.element(r, t, index); node != 0 && l.budget >= 0; l.budget-- {
		var found entry
		found, node = l.readNode(r, node)
		if found.key != 0 {
			entries = append(entries, found)
		}
	}
	return entries
}

// withHash returns a map's entries that have this hash.
func (l *listing) withHash(r *remote.Reader, m hashMap, hash int32) (entries []entry) {
	for _, t := range m.tables {
		if t.length == 0 {
			continue
		}
		for _, found := range l.bin(r, t, int(hash)&(t.length-1)) {
			if found.hash == hash {
				entries = append(entries, found)
			}
		}
	}
	return entries
}
