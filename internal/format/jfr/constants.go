package jfr

import "time"

// key refers to a constant of its chunk.
type key int64

const noKey key = 0

// entryOverhead is about what a map spends on an entry.
const entryOverhead = 64

// maxRemembered bounds the memory of the names whose keys outlast their chunk.
const maxRemembered = 32 << 20

// constants are the values that one chunk's events refer to.
type constants struct {
	pools [typeCount]pool
	// size is the memory that the pools take.
	size int

	// last keeps counting in the next chunk, since the JDK assumes that a key it has just seen still has the same
	// value.
	last [typeCount]key
	// remembered gives a name the same key in each chunk, or `jfr view` would have a row for each.
	remembered     map[constant]key
	rememberedSize int
}

type constant struct {
	of    typeID
	value string
}

type pool struct {
	keys    map[string]key
	count   int
	entries encoded
}

func (c *constants) put(of typeID, k key, value encoded) {
	p := &c.pools[of]
	p.entries, p.count = append(p.entries.key(k), value...), p.count+1
	c.size += entryOverhead + 2*len(value)
}

// intern returns the key of a value, which it adds if it is new.
func (c *constants) intern(of typeID, value encoded) key {
	p := &c.pools[of]
	if k, ok := p.keys[string(value)]; ok {
		return k
	}
	if p.keys == nil {
		p.keys = map[string]key{}
	}
	text := string(value)
	k := c.keyFor(constant{of, text})
	p.keys[text] = k
	c.put(of, k, value)
	return k
}

func (c *constants) keyFor(value constant) key {
	if k, ok := c.remembered[value]; ok {
		return k
	}
	c.last[value.of]++
	if value.of != stackType {
		c.remembered[value] = c.last[value.of]
		c.rememberedSize += entryOverhead + len(value.value)
	}
	return c.last[value.of]
}

func (c *constants) symbol(text string) key { return c.intern(symbolType, encoded{}.text(text)) }

func (c *constants) encodedSize() (size int) {
	for _, p := range c.pools {
		size += len(p.entries)
	}
	return size
}

func (c *constants) reset() {
	c.pools, c.size = [typeCount]pool{}, 0
	if c.remembered == nil || c.rememberedSize > maxRemembered {
		c.remembered, c.rememberedSize = map[constant]key{}, 0
	}
}

// constants is the record of all pools. It leaves out the empty ones, which the JDK refuses.
func (e encoded) constants(c *constants, at time.Time) encoded {
	var pools encoded
	count := 0
	for id, p := range c.pools {
		if p.count > 0 {
			pools, count = append(pools.int(id).int(p.count), p.entries...), count+1
		}
	}
	const noEarlierRecord, endsAFlush = 0, true
	return e.record(constantsRecord, append(encoded{}.time(at).duration(0).long(noEarlierRecord).bool(endsAFlush).int(count), pools...))
}
