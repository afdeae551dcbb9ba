package unwinder

import (
	"cmp"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

// newCollection is ebpf.NewCollection with the programs verified side by side, which is most of the time
// that a thread dump takes.
func newCollection(spec *ebpf.CollectionSpec) (*ebpf.Collection, error) {
	kernelTypes := btf.NewCache()
	onlyMaps := *spec
	onlyMaps.Programs = nil
	collection, err := ebpf.NewCollectionWithOptions(&onlyMaps, ebpf.CollectionOptions{Cache: kernelTypes})
	if err != nil {
		return nil, err
	}
	var group sync.WaitGroup
	var mu sync.Mutex
	for name, program := range spec.Programs {
		group.Go(func() {
			one := onlyMaps
			one.Programs, one.Variables = map[string]*ebpf.ProgramSpec{name: program}, nil
			loaded, loadErr := ebpf.NewCollectionWithOptions(&one, ebpf.CollectionOptions{Cache: kernelTypes, MapReplacements: collection.Maps})
			mu.Lock()
			defer mu.Unlock()
			if err = cmp.Or(err, loadErr); loadErr == nil {
				collection.Programs[name] = loaded.DetachProgram(name)
				loaded.Close()
			}
		})
	}
	if group.Wait(); err != nil {
		collection.Close()
		return nil, err
	}
	return collection, nil
}
