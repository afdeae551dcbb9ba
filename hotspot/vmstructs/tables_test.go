package vmstructs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// tableImage is an address space that holds nothing but vmStructs.
type tableImage struct {
	memory  []byte
	symbols symbolMap
}

func (m *tableImage) put(content []byte) remote.Address {
	at := remote.Address(remote.PageSize + len(m.memory))
	m.memory = append(m.memory, content...)
	return at
}

func (m *tableImage) text(text string) remote.Address { return m.put([]byte(text + "\x00")) }

func (m *tableImage) export(name string, value remote.Address) {
	m.symbols["gHotSpotVM"+name] = uintptr(m.put(binary.LittleEndian.AppendUint64(nil, uint64(value))))
}

// table lays its columns out in a random order, since only the symbols may say where they are.
func (m *tableImage) table(random *rand.Rand, kind string, columns []string, rows [][]remote.Address) {
	order, stride := random.Perm(len(columns)), remote.WordSize*(len(columns)+random.IntN(3))
	content := make([]byte, stride*(len(rows)+1))
	for column, name := range columns {
		m.export(kind+"Entry"+name+"Offset", remote.Address(remote.WordSize*order[column]))
		for i, row := range rows {
			binary.LittleEndian.PutUint64(content[i*stride+remote.WordSize*order[column]:], uint64(row[column]))
		}
	}
	m.export(kind+"EntryArrayStride", remote.Address(stride))
	m.export(kind+"s", m.put(content))
}

func randomTables(random *rand.Rand, size int) (*tableImage, *Tables) {
	m := &tableImage{symbols: symbolMap{}}
	want := &Tables{Fields: map[string]Field{}, Sizes: map[string]remote.Offset{}, Constants: map[string]int64{}}
	var fields, types, ints, longs [][]remote.Address
	for i := range size {
		name := fmt.Sprint("T", i)
		f, isStatic := Field{TypeName: "int", Offset: remote.Offset(random.IntN(MaxStructSize))}, remote.Address(random.IntN(2))
		if isStatic != 0 {
			f.Offset, f.static = Absent, remote.Address(random.Uint64())
		}
		want.Fields[name+"::_f"], want.Sizes[name] = f, remote.Offset(random.IntN(MaxStructSize))
		want.Constants["int"+name], want.Constants["long"+name] = int64(int32(random.Uint32())), int64(random.Uint64())
		fields = append(fields, []remote.Address{m.text(name), m.text("_f"), m.text("int"), isStatic, remote.Address(f.Offset), f.static})
		types = append(types, []remote.Address{m.text(name), remote.Address(want.Sizes[name])})
		ints = append(ints, []remote.Address{m.text("int" + name), remote.Address(uint32(want.Constants["int"+name]))})
		longs = append(longs, []remote.Address{m.text("long" + name), remote.Address(want.Constants["long"+name])})
	}
	m.table(random, "Struct", []string{"TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"}, fields)
	m.table(random, "Type", []string{"TypeName", "Size"}, types)
	m.table(random, "IntConstant", []string{"Name", "Value"}, ints)
	m.table(random, "LongConstant", []string{"Name", "Value"}, longs)
	return m, want
}

// mapped puts content at the second page, and ends it at a page's end.
func mapped(content []byte) *bytes.Reader {
	memory := make([]byte, (len(content)/remote.PageSize+2)*remote.PageSize)
	copy(memory[remote.PageSize:], content)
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
	require.ErrorIs(t, err, remote.ErrCorrupt)
}

func FuzzTables(f *testing.F) {
	image, _ := randomTables(rand.New(rand.NewPCG(4, 4)), 2)
	f.Add(image.memory)
	f.Fuzz(func(t *testing.T, memory []byte) {
		got, err := readTables(mapped(memory), image.symbols)
		if err != nil {
			return
		}
		require.LessOrEqual(t, len(got.Fields), maxTableEntries)
		for name, f := range got.Fields {
			require.True(t, f.Offset >= Absent && f.Offset < MaxStructSize, name)
		}
		for name, size := range got.Sizes {
			require.True(t, size >= 0 && size < MaxStructSize, name)
		}
	})
}

type symbolMap map[string]uintptr

func (s symbolMap) Lookup(name string) (remote.Address, bool) {
	address, ok := s[name]
	return remote.Address(address), ok
}
