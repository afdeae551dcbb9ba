package unwinder

import (
	"errors"

	"github.com/cilium/ebpf"
)

// batchRead is a map's BatchLookup or BatchLookupAndDelete.
type batchRead func(cursor *ebpf.MapBatchCursor, keys, values any, options *ebpf.BatchOptions) (int, error)

// eachEntry visits a map's entries, reading many in each system call. The pointers are valid only during the visit.
func eachEntry[K, V any](read batchRead, visit func(*K, *V)) error {
	const batch = 256
	var cursor ebpf.MapBatchCursor
	keys, values := make([]K, batch), make([]V, batch)
	for {
		n, err := read(&cursor, keys, values, nil)
		for i := range n {
			visit(&keys[i], &values[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
