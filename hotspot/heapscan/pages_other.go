//go:build !unix

package heapscan

func zeroPages(size int) (pages []byte, release func(), err error) {
	return make([]byte, size), func() {}, nil
}
