package bounded

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCacheKeepsWithinItsBytesAndDropsWhatIsUnused(t *testing.T) {
	c := NewSized[string](10, 100, func(size int) int { return size })
	for _, key := range []string{"a", "b", "c", "d"} {
		c.Put(key, 30)
	}
	c.Age()
	assert.Equal(t, []string{"b", "c", "d"}, c.entries.Keys())
	c.Get("b")
	c.Put("e", 5)
	c.Age()
	assert.Equal(t, []string{"b", "e"}, c.entries.Keys())
	assert.Equal(t, 35, c.bytes)
	c.Age()
	assert.Zero(t, c.bytes)
}

func TestCacheKeepsWithinItsEntries(t *testing.T) {
	c := New[int, int](2)
	c.Put(1, 10)
	c.Put(2, 20)
	c.Put(1, 11)
	c.Put(3, 30)
	assert.Equal(t, []int{1, 3}, c.entries.Keys())
	value, _ := c.Get(1)
	assert.Equal(t, 11, value)
	c.Clear()
	assert.Zero(t, c.Len())
}
