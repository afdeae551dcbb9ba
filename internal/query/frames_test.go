package query

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFramesAreNumberedByNameAndKindUpToALimit(t *testing.T) {
	table, kinds := frameTable{first: map[string]int{}}, []FrameKind{Interpreted, Compiled, Inlined}
	frameOf := func(number int) Frame { return Frame{fmt.Sprint("m", number/len(kinds)), kinds[number%len(kinds)]} }
	for range 2 {
		for number := range maxFrames {
			if got := table.number(frameOf(number)); got != number {
				require.Equal(t, number, got)
			}
		}
	}
	for number := maxFrames; number < maxFrames+5; number++ {
		assert.Equal(t, maxFrames, table.number(frameOf(number)))
	}
	assert.Equal(t, []Frame{tooManyFrames}, table.frames[maxFrames:])
}
