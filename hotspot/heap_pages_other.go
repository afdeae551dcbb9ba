//go:build !unix

package hotspot

func zeroPages(size int) (pages []byte, release func(), err error) {
	return make([]byte, size), func() {}, nil
}
