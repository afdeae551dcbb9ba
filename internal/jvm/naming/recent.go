package naming

// generationSize is half of the most that a recent holds.
const generationSize = 1 << 14

// recent is a cache of two generations. A hit is one map lookup, where an LRU would also move a list
// element: that is on the path of every frame of every stack.
type recent[K comparable, V any] struct{ young, old map[K]V }

func (c *recent[K, V]) get(key K) (V, bool) {
	value, ok := c.young[key]
	if !ok {
		if value, ok = c.old[key]; ok {
			c.put(key, value)
		}
	}
	return value, ok
}

func (c *recent[K, V]) put(key K, value V) {
	if c.young == nil || len(c.young) == generationSize {
		c.age()
	}
	c.young[key] = value
}

func (c *recent[K, V]) clear() { c.young, c.old = nil, nil }

// age drops what has not been used since the last call.
func (c *recent[K, V]) age() { c.old, c.young = c.young, map[K]V{} }
