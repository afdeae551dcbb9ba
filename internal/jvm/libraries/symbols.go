package libraries

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/jvmtap/jvmtap/internal/elf/debugfile"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
)

// Symbols says where a stripped library's symbols came from.
type Symbols struct {
	// DebugFile is a path in one of the operator's folders or in the JVM's root, or empty.
	DebugFile string
	// Mini says that they came from its MiniDebugInfo.
	Mini bool
	// Refused holds the reason for each source that was found and not used.
	Refused []error
}

// pairing is a library and the file that gives it symbols, which is zero for MiniDebugInfo. Each JVM searches
// for itself, and shares the result only with those that found the very same file. So a debug file in one
// container never places a probe in another, even though both map one libjvm.
type pairing struct{ library, debug identity }

// findSymbols gives a stripped library the symbols of the first source that matches it.
func (o *Opener) findSymbols(l *Library, owner discovery.UID) {
	try := func(paths []string, open func(string) (*os.File, error)) bool {
		for _, path := range paths {
			err := o.useDebugFile(l, path, open)
			if err == nil {
				l.Symbols.DebugFile = path
				return true
			}
			if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				l.Symbols.Refused = append(l.Symbols.Refused, fmt.Errorf("%s: %w", path, err))
			}
		}
		return false
	}
	for _, dir := range o.cache.debugDirs {
		if try(debugfile.PathsIn(dir, l.ELF, l.Path), discovery.OpenStored) {
			return
		}
	}
	if try(debugfile.SystemPaths(l.ELF, l.Path), func(path string) (*os.File, error) { return o.openInRoot(path, owner) }) {
		return
	}
	err := l.pair(identity{}, func() (*file, error) {
		elf, err := o.loader.Mini(l.ELF)
		return &file{elf: elf}, err
	})
	l.Symbols.Mini = err == nil
	if err != nil && !errors.Is(err, debugfile.ErrNoMiniDebugInfo) {
		l.Symbols.Refused = append(l.Symbols.Refused, fmt.Errorf("MiniDebugInfo: %w", err))
	}
}

// openInRoot opens a debug file in the JVM's root, but only if it belongs to a user who could harm the JVM anyway.
// Wrong symbols would put a probe inside an instruction, and anybody can copy a build id.
func (o *Opener) openInRoot(path string, libraryOwner discovery.UID) (*os.File, error) {
	opened, err := o.process.OpenInRoot(path)
	if err != nil {
		return nil, err
	}
	const writableByOthers = 0o022
	stat, err := statOf(opened)
	switch {
	case err != nil:
	case !slices.Contains([]discovery.UID{0, libraryOwner, o.process.UID}, discovery.UID(stat.Uid)):
		err = fmt.Errorf("it belongs to user %d, who is not root, the library's owner or the JVM's user", stat.Uid)
	case stat.Mode&writableByOthers != 0:
		err = errors.New("others than its owner may write to it: run chmod go-w on it")
	default:
		return opened, nil
	}
	return nil, errors.Join(err, opened.Close())
}

func (o *Opener) useDebugFile(l *Library, path string, open func(string) (*os.File, error)) error {
	opened, err := open(path)
	if err != nil {
		return err
	}
	stat, err := statOf(opened)
	if err == nil {
		err = l.pair(identityOf(stat), func() (*file, error) {
			elf, err := o.loader.Separate(l.ELF, io.NewSectionReader(opened, 0, stat.Size))
			return &file{elf: elf, os: opened}, err
		})
	}
	if err != nil || l.debug.os != opened {
		_ = opened.Close() // It was only read.
	}
	return err
}

func (l *Library) pair(debug identity, create func() (*file, error)) error {
	key := pairing{l.id, debug}
	f, err := l.cache.pairs.acquire(key, create)
	if err == nil {
		l.ELF, l.debug, l.pairing = f.elf, f, key
	}
	return err
}
