package reliability_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestAForgedFlagTableGetsNoWrite(t *testing.T) {
	const valueColumn, nameColumn, flagSize = 0, 8, 24
	p := startPoser(t, jvmtest.Default(t))
	entryOf := func(name string) address {
		entry := p.word(p.word(p.entry("JVMFlag::flags") + addressColumn))
		for p.text(p.word(entry+nameColumn)) != name {
			entry += flagSize
		}
		return entry
	}
	entry, other := entryOf("DebugNonSafepoints"), entryOf("PrintCompilation")
	flag, otherFlag, spare := p.word(entry+valueColumn), p.word(other+valueColumn), p.place([]byte{0})
	require.Equal(t, p.symbol("DebugNonSafepoints"), flag)

	for name, lie := range map[string]map[address][]byte{
		"a byte elsewhere":            {entry + valueColumn: encode(spare)},
		"another flag's byte":         {entry + valueColumn: encode(otherFlag)},
		"another flag under its name": {other + nameColumn: p.read(entry+nameColumn, 8), entry + nameColumn: p.read(other+nameColumn, 8)},
		"a value that is no boolean":  {flag: {7}},
	} {
		truth := map[address][]byte{}
		for at, content := range lie {
			truth[at] = p.read(at, len(content))
			p.write(at, content)
		}
		before := p.read(flag, 1)
		r := record.Start(t, engine.Options{ExactInlining: true}, p.JVM)
		r.Stop()
		assert.Equal(t, 1, r.Log.FilterMessageSnippet("Inlining stays approximate").Len(), "%s: %v", name, r.Log.All())
		assert.Equal(t, [][]byte{before, {0}, {0}}, [][]byte{p.read(flag, 1), p.read(otherFlag, 1), p.read(spare, 1)}, name)
		for at, content := range truth {
			p.write(at, content)
		}
	}
}
