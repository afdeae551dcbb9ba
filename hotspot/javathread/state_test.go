package javathread

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// After a GC, a stale reference can also lead to another string.
func TestNoStrayNameShowsAHiddenThread(t *testing.T) {
	for _, name := range []string{"", "committed", "main"} {
		hidden, sure := hiddenByName(name)
		assert.True(t, hidden, name)
		assert.False(t, sure, name)
	}
}
