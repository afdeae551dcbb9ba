package debugfiles

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/libraries"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func openLibJVM(t *testing.T, cache *libraries.Cache, jvm *jvmtest.JVM) *libraries.Library {
	t.Helper()
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	defer process.Close()
	mappings, err := process.Mappings()
	require.NoError(t, err)
	library, err := cache.For(process).Open(mappings[slices.IndexFunc(mappings, discovery.Mapping.IsLibJVM)])
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, library.Close()) })
	return library
}

func TestSearchInTheJVMsRoot(t *testing.T) {
	jdk, debugDir, outside := jvmtest.System(t), t.TempDir(), t.TempDir()
	stripped, idle := jvmtest.Strip(t, jdk), jvmtest.Program{Main: "Names", Flags: []string{"-Xint"}}
	// The JVM sees an empty folder in place of outside.
	idle.Wrapper = []string{"sh", "-c", `mount -t tmpfs tmpfs "$0" && exec "$@"`, outside}
	jvm := stripped.Start(t, idle, debugDir)
	cache := libraries.New(nil, nil)
	bare := openLibJVM(t, cache, jvm).ELF
	id := bare.BuildID()
	link, ok := bare.DebugLink()
	require.True(t, ok)
	byID, byLink := filepath.Join(".build-id", id[:2], id[2:]+".debug"), filepath.Join(filepath.Dir(jdk.LibJVM(t)), link.Name)

	genuine := filepath.Join(outside, "libjvm.debug")
	jvmtest.Binutil(t, "objcopy", "--only-keep-debug", jdk.LibJVM(t), genuine)
	// A neighbour with the same libjvm has its symbols throughout.
	neighbour := stripped.Start(t, idle, jvmtest.DebugPackage(t))
	require.False(t, openLibJVM(t, cache, neighbour).ELF.Stripped())
	assert.Same(t, openLibJVM(t, cache, neighbour).ELF, openLibJVM(t, cache, neighbour).ELF, "the same two files are read once")

	copied := func(from string, change func(string) error) func(string) error {
		return func(path string) error {
			jvmtest.Binutil(t, "install", "--mode=644", from, path)
			return change(path)
		}
	}
	asItIs := func(string) error { return nil }
	linked := func(target string) func(string) error {
		return func(path string) error { return os.Symlink(target, path) }
	}
	for name, c := range map[string]struct {
		path   string
		create func(path string) error
		used   bool
		reason string
	}{
		"by build id":      {byID, copied(genuine, asItIs), true, ""},
		"by link":          {byLink, copied(genuine, asItIs), true, ""},
		"an absolute link": {byID, copied(genuine, moveBehindLink(debugDir)), true, ""},
		"a link outside":   {byID, linked(genuine), false, ""},
		"a climbing link":  {byID, linked("../../../../../../../../.." + genuine), false, ""},
		"a magic link":     {byID, linked("/proc/self/root" + genuine), false, "not on a local file system"},
		"a kernel file":    {byID, linked("/proc/version"), false, "not on a local file system"},
		"a pipe":           {byID, func(path string) error { return syscall.Mkfifo(path, 0o644) }, false, "not a regular file"},
		"another build":    {byID, copied(jvmtest.Default(t).LibJVM(t), asItIs), false, "the library's"},
		"another user's":   {byID, copied(genuine, func(path string) error { return os.Chown(path, 4242, 0) }), false, "user 4242"},
		"anybody's":        {byID, copied(genuine, func(path string) error { return os.Chmod(path, 0o666) }), false, "chmod go-w"},
		"a group's":        {byID, copied(genuine, func(path string) error { return os.Chmod(path, 0o664) }), false, "chmod go-w"},
		"a damaged table":  {byID, copied(genuine, breakSymbolTable), false, "no readable string table"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(debugDir, c.path)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			require.NoError(t, c.create(path))
			defer os.Remove(path)
			library := openLibJVM(t, cache, jvm)
			assert.Equal(t, c.used, !library.ELF.Stripped())
			if c.used {
				assert.Equal(t, filepath.Join("/usr/lib/debug", c.path), library.Symbols.DebugFile)
			}
			if refused := errors.Join(library.Symbols.Refused...); c.reason == "" {
				assert.NoError(t, refused)
			} else {
				assert.ErrorContains(t, refused, c.reason)
			}
		})
	}
}

// moveBehindLink leaves a link that means something only in the JVM's root.
func moveBehindLink(debugDir string) func(string) error {
	return func(path string) error {
		return errors.Join(os.Rename(path, filepath.Join(debugDir, "moved")), os.Symlink("/usr/lib/debug/moved", path))
	}
}

// breakSymbolTable points .symtab's link to its names past the last section.
func breakSymbolTable(path string) error {
	const sectionsAt, sectionSize, linkAt = 0x28, 64, 40
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for section := range slices.Chunk(data[binary.LittleEndian.Uint64(data[sectionsAt:]):], sectionSize) {
		if elf.SectionType(binary.LittleEndian.Uint32(section[4:])) == elf.SHT_SYMTAB {
			binary.LittleEndian.PutUint32(section[linkAt:], 0xffff)
		}
	}
	return os.WriteFile(path, data, 0o644)
}
