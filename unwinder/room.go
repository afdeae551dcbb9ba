package unwinder

import (
	"math/bits"
	"time"
)

// room holds the sizes of the BPF maps that all JVMs share.
type room struct{ counts, ringBytes uint32 }

// roomFor sizes the maps for the worst case: every CPU busy, and no two samples alike.
func roomFor(options Options, cpus int) room {
	// The ring holds half a second of stacks 64 frames deep.
	const ringBytesPerHertz = 512
	perSecond := float64(cpus * (options.CPUFrequency + options.WallFrequency))
	const leastCounts = 1 << 15
	return room{
		// Doubled, because Filling ends the interval when the map is half full.
		counts:    powerOfTwo(2*perSecond*float64(options.Interval)/float64(time.Second), leastCounts, 1<<18),
		ringBytes: powerOfTwo(perSecond*ringBytesPerHertz, 2<<20, 32<<20),
	}
}

func powerOfTwo(wanted, least, most float64) uint32 {
	return 1 << bits.Len32(uint32(min(max(wanted, least), most))-1)
}

// Filling reports whether the map of counts is half full, so that it is time to Collect. Wait returns when that
// happens.
func (u *Unwinder) Filling() bool {
	var added, collected uint32
	// Variables that are mapped can always be read.
	_, _ = u.bpf.CountsCollected.Get(&collected), u.bpf.CountsAdded.Get(&added)
	return added-collected >= u.bpf.EvenCounts.MaxEntries()/2
}
