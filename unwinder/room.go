package unwinder

import (
	"math/bits"
	"time"
)

// room is the size of the maps that all JVMs share.
type room struct{ counts, ringBytes uint32 }

// roomFor fits them to a host whose CPUs are all busy, with no two samples alike.
func roomFor(options Options, cpus int) room {
	// The ring holds half a second of stacks 64 frames deep.
	const ringBytesPerHertz = 512
	perSecond := float64(cpus * (options.CPUFrequency + options.WallFrequency))
	const leastCounts = 1 << 15
	return room{
		// Filling reports half of them.
		counts:    powerOfTwo(2*perSecond*float64(options.Interval)/float64(time.Second), leastCounts, 1<<18),
		ringBytes: powerOfTwo(perSecond*ringBytesPerHertz, 2<<20, 32<<20),
	}
}

func powerOfTwo(wanted, least, most float64) uint32 {
	return 1 << bits.Len32(uint32(min(max(wanted, least), most))-1)
}

// Filling reports whether half of the room for counts is taken, and it is time to Collect. Wait returns when that
// becomes so.
func (u *Unwinder) Filling() bool {
	var added, collected uint32
	// Variables that are mapped can always be read.
	_, _ = u.bpf.CountsCollected.Get(&collected), u.bpf.CountsAdded.Get(&added)
	return added-collected >= u.bpf.EvenCounts.MaxEntries()/2
}
