package jfr

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// value is a decoded number, string, structure or array. Tests on real JVMs use other people's readers.
type value struct {
	number int64
	text   string
	fields map[string]value
	items  []value
	// pool is set for a key.
	pool map[int64]value
}

// get follows a path such as "method.type.name", through the constants.
func (v value) get(path string) value {
	for name := range strings.SplitSeq(path, ".") {
		v = v.fields[name]
		if v.pool != nil {
			k := v.number
			v = v.pool[k]
			v.number = k
		}
	}
	return v
}

// frames describes an event's stack, leaf first.
func (v value) frames() (frames []string) {
	for _, frame := range v.get("stackTrace.frames").items {
		frames = append(frames, fmt.Sprintf("%s %s%s:%d %s", frame.get("method.type.name.string").text, frame.get("method.name.string").text,
			frame.get("method.descriptor.string").text, frame.get("lineNumber").number, frame.get("type.description").text))
	}
	return frames
}

type decodedChunk struct {
	header
	events [typeCount][]value
	pools  [typeCount]map[int64]value
	rest   *bytes.Buffer
}

func (c *decodedChunk) long() (n int64) {
	for shift := 0; shift < 56; shift += 7 {
		b := c.rest.Next(1)[0]
		n |= int64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
	return n | int64(c.rest.Next(1)[0])<<56
}

func (c *decodedChunk) value(of typeID) value {
	switch of {
	case booleanType, intType, longType:
		return value{number: c.long()}
	case stringType:
		if c.long() == nullString {
			return value{}
		}
		return value{text: string(c.rest.Next(int(c.long())))}
	}
	fields := map[string]value{}
	for _, f := range definitions[of].fields {
		switch {
		case f.pooled:
			fields[f.name] = value{number: c.long(), pool: c.pools[f.of]}
		case f.array:
			items := make([]value, c.long())
			for i := range items {
				items[i] = c.value(f.of)
			}
			fields[f.name] = value{items: items}
		default:
			fields[f.name] = c.value(f.of)
		}
	}
	return value{fields: fields}
}

func (c *decodedChunk) readConstants(t *testing.T) {
	for range 4 {
		c.long()
	}
	for range c.long() {
		of := typeID(c.long())
		for range c.long() {
			k := c.long()
			require.NotContains(t, c.pools[of], k)
			c.pools[of][k] = c.value(of)
		}
	}
}

// decodeFile also requires that each record holds just the fields that its type declares.
func decodeFile(t *testing.T, file []byte) (chunks []*decodedChunk) {
	t.Helper()
	for len(file) > 0 {
		c := &decodedChunk{}
		for id := range c.pools {
			c.pools[id] = map[int64]value{}
		}
		at, err := binary.Decode(file, binary.BigEndian, &c.header)
		require.NoError(t, err)
		for int64(at) < c.MetadataAt {
			c.rest = bytes.NewBuffer(file[at:])
			size, of := int(c.long()), typeID(c.long())
			if of == constantsRecord {
				require.EqualValues(t, c.ConstantsAt, at)
				c.readConstants(t)
			} else {
				c.events[of] = append(c.events[of], c.value(of))
			}
			at += size
			if at != len(file)-c.rest.Len() {
				t.Fatalf("the size of a %s is not that of its fields", definitions[of].name)
			}
		}
		chunks, file = append(chunks, c), file[c.Size:]
	}
	return chunks
}
