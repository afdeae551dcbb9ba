package codecache

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

const trapFormat = "Uncommon trap: reason=%s action=%s pc=0x00007f3a8c4b21e4 method=%s(IJ)J @ %d c2\x00"

func TestTrapsAreFoundAmongOtherBytes(t *testing.T) {
	random := rand.New(rand.NewChaCha8([32]byte{}))
	for range 100 {
		var messages []byte
		var want []Trap
		for range random.IntN(6) {
			for range random.IntN(300) {
				messages = append(messages, byte(random.Uint32()))
			}
			trap := Trap{Method: fmt.Sprintf("shop.Café$%d.<init>", random.Uint32()), BCI: random.IntN(1 << 16), Reason: "unstable_if", Action: "none"}
			messages, want = fmt.Appendf(messages, trapFormat, trap.Reason, trap.Action, trap.Method, trap.BCI), append(want, trap)
		}
		assert.Equal(t, want, parseTraps(messages))
	}
}

func FuzzParseTraps(f *testing.F) {
	f.Add(fmt.Appendf(nil, trapFormat, "null_check", "none", "A.\xff", 7))
	f.Fuzz(func(t *testing.T, messages []byte) {
		for _, trap := range parseTraps(messages) {
			assert.True(t, utf8.ValidString(trap.Method))
		}
	})
}
