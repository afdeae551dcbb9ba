package hotspot

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCacheKeepsWithinItsBytesAndDropsWhatIsUnused(t *testing.T) {
	c := newSizedCache[string](10, 100, func(size int) int { return size })
	for _, key := range []string{"a", "b", "c", "d"} {
		c.add(key, 30)
	}
	c.age()
	assert.Equal(t, []string{"b", "c", "d"}, c.lru.Keys())
	c.Get("b")
	c.add("e", 5)
	c.age()
	assert.Equal(t, []string{"b", "e"}, c.lru.Keys())
	assert.Equal(t, 35, c.bytes)
	c.age()
	assert.Zero(t, c.bytes)
}
