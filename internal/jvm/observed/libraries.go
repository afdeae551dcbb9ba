package observed

import (
	"errors"
	"slices"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/jvm/libraries"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Library is a native file that the JVM maps.
type Library struct {
	*libraries.Library
	// Name is the file of its frames' model.Mapping.
	Name string
}

// Libraries opens the first few mapped files that match a filter, and keeps them open until Close. It needs no BPF.
func (j *JVM) Libraries(wanted func(*native.File) bool, limit int) (found []Library, err error) {
	mappings, err := j.Process.Mappings()
	// Linux places later mappings lower.
	slices.Reverse(mappings)
	for _, mapping := range mappings[:min(len(mappings), unwinder.MaxModules)] {
		if len(found) == limit || mapping.IsVDSO() || slices.ContainsFunc(found, func(l Library) bool { return l.Name == mapping.Path }) {
			continue
		}
		library, openErr := j.libraries.Open(mapping)
		if openErr != nil {
			continue // Refresh logs it.
		}
		if wanted(library.ELF) {
			found, j.held = append(found, Library{library, mapping.Path}), append(j.held, library)
		} else {
			err = errors.Join(err, library.Close())
		}
	}
	return found, err
}
