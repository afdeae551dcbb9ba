package inlining

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

const start remote.Address = 0x7f0000001000

var (
	work       = []byte{0x48, 0x01, 0xd8} // add %rbx,%rax
	leafCall   = []byte{0x41, 0xff, 0xd2} // call *%r10
	javaCall   = []byte{0xe8, 0, 0, 0, 0x40}
	trapReason = []byte{0xbe, 0xf6, 0xff, 0xff, 0xff}
	ret        = []byte{0xc3}
)

// compilation builds a body. A stack is spelt with a letter for each method, outermost first.
type compilation struct {
	codecache.Body
	stacks  map[remote.Address]string
	methods [128]codecache.Method
}

func newCompilation() *compilation {
	return &compilation{Body: codecache.Body{Start: start, NullChecks: map[remote.Address]remote.Address{}}, stacks: map[remote.Address]string{}}
}

// emit returns the end of the instruction.
func (c *compilation) emit(code ...byte) remote.Address {
	c.Instructions = append(c.Instructions, code...)
	return start + remote.Address(len(c.Instructions))
}

func (c *compilation) record(pc remote.Address, stack string) remote.Address {
	c.Records, c.stacks[pc] = append(c.Records, pc), stack
	return pc
}

func (c *compilation) call(stack string) remote.Address {
	pc := c.record(c.emit(javaCall...), stack)
	c.Safepoints = append(c.Safepoints, pc)
	return pc
}

// bind makes the short branch that ends at a pc lead to the next instruction.
func (c *compilation) bind(branch remote.Address) {
	c.Instructions[branch-start-1] = byte(c.emit() - branch)
}

func (c *compilation) scopesAt(pc remote.Address) (scopes []codecache.Scope) {
	for _, letter := range slices.Backward([]byte(c.stacks[pc])) {
		scopes = append(scopes, codecache.Scope{Method: &c.methods[letter]})
	}
	return scopes
}

// at spells the frames of an interrupted pc, with "~" for the marker.
func (c *compilation) at(pc remote.Address) string {
	place := NewTable(&c.Body, 4, c.scopesAt).At(pc, true)
	stack := c.stacks[place.Record]
	return strings.TrimSuffix(stack[:len(stack)-place.Guessed]+"~"+stack[len(stack)-place.Guessed:], "~")
}

func TestOnlyWhatAllWaysShareIsKnown(t *testing.T) {
	c := newCompilation()
	entry := c.emit(work...)
	c.call("rab")
	between := c.emit(work...)
	returned := c.call("rab")
	beforeFork := c.emit(work...)
	fork := c.emit(0x74, 0)
	c.call("rac")
	c.emit(ret...)
	target := c.emit()
	c.bind(fork)
	c.emit(work...)
	c.call("rad")
	c.emit(ret...)

	assert.Empty(t, c.at(entry), "the entry is the root's")
	assert.Equal(t, "rab", c.at(between))
	assert.Equal(t, "rab", c.at(returned))
	assert.Equal(t, "ra~c", c.at(beforeFork))
	assert.Equal(t, "ra~d", c.at(target), "the return before a jump's target did not run")
	assert.Empty(t, c.at(start+1<<20))
}

func TestTrapsDescribeTheirChecks(t *testing.T) {
	c := newCompilation()
	c.emit(work...)
	check := c.emit(0x73, 0)
	copied := c.emit(leafCall...)
	c.call("rab")
	access := c.emit()
	loaded := c.emit(0x8b, 0x46, 0x0c)
	c.call("rab")
	c.emit(ret...)
	c.bind(check)
	c.emit(trapReason...)
	c.NullChecks[access] = c.call("rac")
	c.emit(trapReason...)
	c.call("rabd")

	assert.Equal(t, "rac", c.at(check))
	assert.Equal(t, "ra~c", c.at(copied))
	assert.Equal(t, "rab~d", c.at(loaded))
}

func TestC2MayMoveAnInstructionAcrossOneCheck(t *testing.T) {
	c := newCompilation()
	c.call("rab")
	early := c.emit(work...)
	first := c.emit(0x75, 0)
	late := c.emit(work...)
	last := c.emit(0x75, 0)
	c.call("rac")
	c.emit(ret...)
	c.bind(first)
	c.bind(last)
	c.emit(trapReason...)
	c.call("rab")

	assert.Equal(t, "rab", c.at(early))
	assert.Equal(t, "ra~b", c.at(late), "it may be of the call that follows the last check")
	assert.Equal(t, "rab", c.at(last))
	assert.Zero(t, NewTable(&c.Body, 3, c.scopesAt).At(late, true).Guessed, "C1 keeps the order")
}

func TestExtraRecordsAreBelievedUnlessOneIsEverywhere(t *testing.T) {
	c := newCompilation()
	c.call("ra")
	var own, everywhere remote.Address
	for i := range 20 {
		own, everywhere = c.record(c.emit(work...), "ra"+string(rune('A'+i))), c.record(c.emit(work...), "rxy")
	}
	c.call("ra")
	assert.Equal(t, "raT", c.at(own))
	assert.Equal(t, "r~xy", c.at(everywhere))
	table := NewTable(&c.Body, 4, c.scopesAt)
	assert.False(t, table.At(own, true).Estimated)
	assert.True(t, table.At(everywhere, true).Estimated)
}

func TestExtraRecordsThatContradictTheChecksAreIgnored(t *testing.T) {
	for claim, want := range map[string]string{"rab": "rab", "rx": "ra"} {
		c := newCompilation()
		c.emit(work...)
		var checks []remote.Address
		for range 10 {
			checks = append(checks, c.record(c.emit(0x73, 0), claim))
		}
		c.emit(ret...)
		for _, check := range checks {
			c.bind(check)
		}
		c.emit(trapReason...)
		c.call("ra")
		assert.Equal(t, want, c.at(checks[5]))
	}
}

func TestTooMuchWorkIsRefused(t *testing.T) {
	c := newCompilation()
	for range 2000 {
		c.call(strings.Repeat("r", 500))
	}
	assert.Nil(t, NewTable(&c.Body, 4, c.scopesAt))
}

func FuzzCodeThatLies(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for range 200 {
		code, records := make([]byte, 300), make([]byte, 40)
		_, _ = random.Read(code) // It never fails.
		_, _ = random.Read(records)
		f.Add(code, records)
	}
	f.Fuzz(func(t *testing.T, code, records []byte) {
		c := newCompilation()
		c.emit(code...)
		for pair := range slices.Chunk(records[:len(records)&^1], 2) {
			// They are in no order, and some lie outside the code.
			pc := start - 8 + 2*remote.Address(pair[0])
			c.record(pc, "rabcd"[:1+pair[0]%4]+string(rune('a'+pair[0]%3)))
			c.NullChecks[pc] = start + remote.Address(pair[1])
			if pair[1]%8 != 0 {
				c.Safepoints = append(c.Safepoints, pc)
			}
		}
		table := NewTable(&c.Body, codecache.Tier(3+len(code)%2), c.scopesAt)
		for pc := start - 1; table != nil && pc <= c.emit()+1; pc++ {
			place := table.At(pc, true)
			require.GreaterOrEqual(t, place.Guessed, 0)
			require.Less(t, place.Guessed, max(len(c.stacks[place.Record]), 1), "the compiled method is always known")
		}
	})
}
