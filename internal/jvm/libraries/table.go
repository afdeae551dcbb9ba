package libraries

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/cfa"
	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/unwinder"
)

type digest [sha256.Size]byte

type table struct {
	*unwinder.Table
	digest digest
}

// Table returns the file's unwind table, which the first caller builds.
func (l *Library) Table() (_ *unwinder.Table, err error) {
	if l.table.Table == nil {
		l.table, err = l.cache.tables.acquire(l.id, func() (table, error) { return l.cache.build(l.ELF) })
	}
	return l.table.Table, err
}

func (c *Cache) build(file *native.File) (built table, err error) {
	rows, err := c.parse(file)
	if err != nil {
		return table{}, err
	}
	if len(rows) == 0 {
		return table{}, errors.New("it has no .eh_frame")
	}
	built.digest = digestOf(rows)
	built.Table, err = c.contents.acquire(built.digest, func() (*unwinder.Table, error) { return c.unwinder.NewTable(rows) })
	return built, err
}

// longestTurn limits how long one build can block the others. A user can make a file's reads hang with FUSE.
const longestTurn = time.Second

func (c *Cache) parse(file *native.File) ([]cfa.Row, error) {
	c.building.Lock()
	yield := sync.OnceFunc(c.building.Unlock)
	defer yield()
	defer time.AfterFunc(longestTurn, yield).Stop()
	return file.UnwindRows()
}

func digestOf(rows []cfa.Row) digest {
	hash := sha256.New()
	var encoded []byte
	for chunk := range slices.Chunk(rows, 1024) {
		encoded = encoded[:0]
		// binary.Write would use reflection for each row.
		for _, row := range chunk {
			encoded = binary.LittleEndian.AppendUint32(encoded, row.Address)
			encoded = binary.LittleEndian.AppendUint32(encoded, uint32(row.Offset))
			encoded = binary.LittleEndian.AppendUint16(append(encoded, byte(row.Rule), row.Register), uint16(row.SavedFP))
		}
		hash.Write(encoded)
	}
	return digest(hash.Sum(nil))
}
