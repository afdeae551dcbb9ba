package hotspot

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// tableImage is an address space that holds nothing but vmStructs.
type tableImage struct {
	memory  []byte
	symbols symbolMap
}

func (m *tableImage) put(content []byte) Address {
	at := Address(pageSize + len(m.memory))
	m.memory = append(m.memory, content...)
	return at
}

func (m *tableImage) text(text string) Address { return m.put([]byte(text + "\x00")) }

func (m *tableImage) export(name string, value Address) {
	m.symbols["gHotSpotVM"+name] = uintptr(m.put(binary.LittleEndian.AppendUint64(nil, uint64(value))))
}

// table lays its columns out in a random order, since only the symbols may say where they are.
func (m *tableImage) table(random *rand.Rand, kind string, columns []string, rows [][]Address) {
	order, stride := random.Perm(len(columns)), wordSize*(len(columns)+random.IntN(3))
	content := make([]byte, stride*(len(rows)+1))
	for column, name := range columns {
		m.export(kind+"Entry"+name+"Offset", Address(wordSize*order[column]))
		for i, row := range rows {
			binary.LittleEndian.PutUint64(content[i*stride+wordSize*order[column]:], uint64(row[column]))
		}
	}
	m.export(kind+"EntryArrayStride", Address(stride))
	m.export(kind+"s", m.put(content))
}

func randomTables(random *rand.Rand, size int) (*tableImage, *tables) {
	m := &tableImage{symbols: symbolMap{}}
	want := &tables{fields: map[string]field{}, sizes: map[string]Offset{}, constants: map[string]int64{}}
	var fields, types, ints, longs [][]Address
	for i := range size {
		name := fmt.Sprint("T", i)
		f, isStatic := field{typeName: "int", offset: Offset(random.IntN(maxStructSize))}, Address(random.IntN(2))
		if isStatic != 0 {
			f.offset, f.static = absent, Address(random.Uint64())
		}
		want.fields[name+"::_f"], want.sizes[name] = f, Offset(random.IntN(maxStructSize))
		want.constants["int"+name], want.constants["long"+name] = int64(int32(random.Uint32())), int64(random.Uint64())
		fields = append(fields, []Address{m.text(name), m.text("_f"), m.text("int"), isStatic, Address(f.offset), f.static})
		types = append(types, []Address{m.text(name), Address(want.sizes[name])})
		ints = append(ints, []Address{m.text("int" + name), Address(uint32(want.constants["int"+name]))})
		longs = append(longs, []Address{m.text("long" + name), Address(want.constants["long"+name])})
	}
	m.table(random, "Struct", []string{"TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"}, fields)
	m.table(random, "Type", []string{"TypeName", "Size"}, types)
	m.table(random, "IntConstant", []string{"Name", "Value"}, ints)
	m.table(random, "LongConstant", []string{"Name", "Value"}, longs)
	return m, want
}

// mapped puts content at the second page, and ends it at a page's end.
func mapped(content []byte) *bytes.Reader {
	memory := make([]byte, (len(content)/pageSize+2)*pageSize)
	copy(memory[pageSize:], content)
	return bytes.NewReader(memory)
}

func TestTablesAreReadInAnyLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 50 {
		image, want := randomTables(random, random.IntN(200))
		got, err := readTables(mapped(image.memory), image.symbols)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	image, _ := randomTables(random, maxTableEntries+1)
	_, err := readTables(mapped(image.memory), image.symbols)
	require.ErrorIs(t, err, ErrCorrupt)
}

func FuzzTables(f *testing.F) {
	image, _ := randomTables(rand.New(rand.NewPCG(4, 4)), 2)
	f.Add(image.memory)
	f.Fuzz(func(t *testing.T, memory []byte) {
		got, err := readTables(mapped(memory), image.symbols)
		if err != nil {
			return
		}
		require.LessOrEqual(t, len(got.fields), maxTableEntries)
		for name, f := range got.fields {
			require.True(t, f.offset >= absent && f.offset < maxStructSize, name)
		}
		for name, size := range got.sizes {
			require.True(t, size >= 0 && size < maxStructSize, name)
		}
	})
}
