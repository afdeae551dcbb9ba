// Package debugfile restores a stripped ELF file's symbols, from a separate debug file or from its MiniDebugInfo. It
// lists where debug files may be, but opens none. Like the stripped file, they are untrusted.
package debugfile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"sync"
	"sync/atomic"

	"github.com/therootcompany/xz"

	"github.com/jvmtap/jvmtap/internal/elf/native"
)

// systemDir is where distributions install debug files.
const systemDir = "/usr/lib/debug"

// SystemPaths lists where a system keeps the debug file of the library at a path, as GDB would look for it.
func SystemPaths(library *native.File, libraryPath string) []string {
	dir := folderOf(libraryPath)
	return paths(library, systemDir, dir, path.Join(dir, ".debug"), path.Join(systemDir, dir))
}

// PathsIn does the same for a folder that is laid out like /usr/lib/debug, or that simply holds debug files.
func PathsIn(debugDir string, library *native.File, libraryPath string) []string {
	return paths(library, debugDir, path.Join(debugDir, folderOf(libraryPath)), debugDir)
}

// folderOf is absolute and has no "..", so it stays within what it is joined to.
func folderOf(libraryPath string) string { return path.Dir(path.Join("/", libraryPath)) }

func paths(library *native.File, buildIDDir string, linkDirs ...string) (all []string) {
	if id := library.BuildID(); len(id) > 2 {
		all = append(all, path.Join(buildIDDir, ".build-id", id[:2], id[2:]+".debug"))
	}
	if link, ok := library.DebugLink(); ok {
		for _, dir := range linkDirs {
			all = append(all, path.Join(dir, link.Name))
		}
	}
	return all
}

const (
	// libjvm's symbols take 6 MiB, and its whole debug file up to 700 MiB.
	maxInflatedBytes = 32 << 20
	maxSummedBytes   = 2 << 30
	// maxDictionary is that of xz -9.
	maxDictionary = 64 << 20
	// leastInflated is the minimum charge for a stream, since even a short one may ask for the largest dictionary.
	leastInflated = 256 << 10
)

// Loader bounds the work and memory that all the libraries of one process may cause. The zero value is ready,
// and is safe for concurrent use.
type Loader struct {
	summed atomic.Int64
	// inflating allows one dictionary at a time, and guards inflated.
	inflating sync.Mutex
	inflated  int64
}

// Separate returns the library with the symbols of a debug file, which the caller keeps open. The file must have the
// library's build id, or, if the library has none, the checksum that its link gives.
func (l *Loader) Separate(library *native.File, debug *io.SectionReader) (*native.File, error) {
	symbols, err := native.Open(debug)
	if err != nil {
		return nil, err
	}
	joined, err := library.WithSymbols(symbols)
	switch {
	case err != nil:
	case library.BuildID() == "":
		err = l.checkSum(library, debug)
	case symbols.BuildID() == "":
		err = errors.New("it has no build id")
	}
	if err == nil {
		// Otherwise a damaged file would hide a good one further on.
		err = joined.SymbolsError()
	}
	if err != nil {
		return nil, err
	}
	return joined, nil
}

func (l *Loader) checkSum(library *native.File, debug *io.SectionReader) error {
	if debug.Size() > maxSummedBytes || l.summed.Add(debug.Size()) > maxSummedBytes {
		return fmt.Errorf("a process's debug files without build ids may take %d GiB in all", maxSummedBytes>>30)
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(debug, 0, debug.Size())); err != nil {
		return err
	}
	if link, ok := library.DebugLink(); !ok || link.CRC != sum.Sum32() {
		return errors.New("its checksum is not the one in the library's .gnu_debuglink")
	}
	return nil
}

// ErrNoMiniDebugInfo means that a library has no .gnu_debugdata.
var ErrNoMiniDebugInfo = errors.New("no MiniDebugInfo")

// Mini returns the library with the symbols of its MiniDebugInfo, which names functions but as a rule no variables.
func (l *Loader) Mini(library *native.File) (*native.File, error) {
	compressed, ok := library.MiniDebugInfo()
	if !ok {
		return nil, ErrNoMiniDebugInfo
	}
	image, err := l.inflate(compressed)
	if err != nil {
		return nil, err
	}
	symbols, err := native.Open(bytes.NewReader(image))
	if err != nil {
		return nil, err
	}
	return library.WithSymbols(symbols)
}

func (l *Loader) inflate(compressed *io.SectionReader) ([]byte, error) {
	l.inflating.Lock()
	defer l.inflating.Unlock()
	// Empty blocks and padding produce no output, so the input is charged too.
	if err := l.chargeInflated(max(compressed.Size(), leastInflated)); err != nil {
		return nil, err
	}
	stream, err := xz.NewReader(compressed, maxDictionary)
	if err != nil {
		return nil, err
	}
	stream.Multistream(false)
	var image bytes.Buffer
	for {
		n, err := io.CopyN(&image, stream, leastInflated)
		if err := l.chargeInflated(n); err != nil {
			return nil, err
		}
		if errors.Is(err, io.EOF) {
			return bytes.Clone(image.Bytes()), nil // The buffer may be twice as large.
		} else if err != nil {
			return nil, err
		}
	}
}

func (l *Loader) chargeInflated(size int64) error {
	if size > maxInflatedBytes-l.inflated {
		return fmt.Errorf("a process's MiniDebugInfo may take %d MiB in all", maxInflatedBytes>>20)
	}
	l.inflated += size
	return nil
}
