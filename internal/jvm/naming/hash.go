package naming

import (
	"hash/maphash"

	"github.com/jvmtap/jvmtap/unwinder"
)

// StackHash is a key for those who keep named stacks, so that each is named and held once.
type StackHash uint64

var stackSeed = maphash.MakeSeed()

// HashOf is equal for equal frames, within this process.
func HashOf(frames []unwinder.Frame) StackHash {
	var hash maphash.Hash
	hash.SetSeed(stackSeed)
	for _, frame := range frames {
		maphash.WriteComparable(&hash, frame)
	}
	return StackHash(hash.Sum64())
}
