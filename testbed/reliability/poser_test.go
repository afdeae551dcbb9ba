package reliability_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type address = int64

// poser is a process that lies about itself. It begins as a JVM, and the test rewrites its vmStructs, which
// the JVM itself never reads: so it runs on, and all that is not a lie is convincing.
type poser struct {
	*jvmtest.JVM
	t       *testing.T
	memory  *os.File
	symbols map[string]uintptr
	// entries holds the address of each field's entry in vmStructs.
	entries map[string]address
}

// The columns of an entry, and its size.
const fieldNameColumn, offsetColumn, addressColumn, entrySize = 8, 32, 40, 48

func startPoser(t *testing.T, jdk jvmtest.JDK) *poser {
	jvm := jvmtest.Start(t, jdk, jvmtest.Obey())
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", jvm.PID), os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, memory.Close()) })
	p := &poser{JVM: jvm, t: t, memory: memory, symbols: jvm.LibJVMSymbols(), entries: map[string]address{}}
	require.EqualValues(t, entrySize, p.word(p.symbol("gHotSpotVMStructEntryArrayStride")))
	for entry := p.word(p.symbol("gHotSpotVMStructs")); p.word(entry) != 0; entry += entrySize {
		p.entries[p.text(p.word(entry))+"::"+p.text(p.word(entry+fieldNameColumn))] = entry
	}
	return p
}

func (p *poser) symbol(name string) address { return address(p.symbols[name]) }

func (p *poser) read(at address, size int) []byte {
	content := make([]byte, size)
	_, err := p.memory.ReadAt(content, at)
	require.NoError(p.t, err)
	return content
}

func (p *poser) word(at address) address { return address(binary.LittleEndian.Uint64(p.read(at, 8))) }

func (p *poser) text(at address) string {
	text, _, _ := bytes.Cut(p.read(at, 128), []byte{0})
	return string(text)
}

func encode(word address) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(word)) }

func (p *poser) write(at address, content []byte) {
	_, err := p.memory.WriteAt(content, at)
	require.NoError(p.t, err)
}

// place puts content in memory that the JVM does not use.
func (p *poser) place(content []byte) address {
	at := p.Do("reserve", len(content))
	p.write(at, content)
	return at
}

// maze is memory in which every pointer leads back to the start.
func (p *poser) maze() address {
	const size = 1 << 20
	at := p.Do("reserve", size)
	p.write(at, bytes.Repeat(encode(at), size/8))
	return at
}

// immense is a structure in which every length is huge.
func (p *poser) immense() address { return p.place(bytes.Repeat([]byte{0x7f}, 4096)) }

func (p *poser) entry(field string) address {
	require.Contains(p.t, p.entries, field)
	return p.entries[field]
}

// claim makes a static seem to have a value.
func (p *poser) claim(static string, value address) {
	p.write(p.entry(static)+addressColumn, encode(p.place(encode(value))))
}
