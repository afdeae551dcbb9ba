//go:build unix

package heapscan

import "syscall"

// zeroPages returns memory outside Go's heap. It costs only the pages that are touched, and does not
// raise the size at which Go next collects its own garbage.
func zeroPages(size int) (pages []byte, release func(), err error) {
	pages, err = syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return pages, func() { _ = syscall.Munmap(pages) }, err // It fails only for what was never mapped.
}
