package codecache

import (
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/bounded"
)

// These limit a Resolver's caches.
const (
	maxCachedMethods     = 1 << 15
	maxCachedMethodBytes = 16 << 20
	maxCachedNMethods    = 1 << 13
	maxCachedDebugBytes  = 16 << 20
)

// Resolver turns sampled frames of one JVM into methods and lines. It caches what it reads by cookie, so that a frame
// keeps its name after its class is unloaded or the JVM has exited. It is not safe for concurrent use.
type Resolver struct {
	vm       *vmstructs.VM
	objects  *oops.Objects
	code     *CodeCache
	heaps    []Heap
	methods  *bounded.Cache[methodKey, *Method]
	nmethods *bounded.Cache[Cookie, *NMethod]
	stubHead remote.Address
	stubs    []stubRoutine
}

type methodKey struct {
	address MethodAddress
	cookie  Cookie
}

// NewResolver returns a Resolver with empty caches.
func (cc *CodeCache) NewResolver() (*Resolver, error) {
	heaps, err := cc.Heaps()
	if err != nil {
		return nil, err
	}
	return &Resolver{
		vm: cc.vm, objects: cc.objects, code: cc, heaps: heaps,
		methods: bounded.NewSized[methodKey](maxCachedMethods, maxCachedMethodBytes, (*Method).Size),
		nmethods: bounded.NewSized[Cookie](maxCachedNMethods, maxCachedDebugBytes, func(n *NMethod) int {
			const recordSize = 12
			return recordSize*len(n.records) + remote.WordSize*len(n.inlined) + len(n.scopes) + n.Method.Size() + n.inlinedBytes
		}),
	}, nil
}

// Age drops the cache entries that have not been used since the last call.
func (c *Resolver) Age() {
	c.methods.Age()
	c.nmethods.Age()
}

// Forget empties the caches.
func (c *Resolver) Forget() {
	c.methods.Clear()
	c.nmethods.Clear()
}

// Method returns the method of an interpreted frame, or ErrStale.
func (c *Resolver) Method(address MethodAddress, cookie Cookie) (*Method, error) {
	if method, ok := c.methods.Get(methodKey{address, cookie}); ok {
		return method, nil
	}
	r := c.vm.NewReader()
	id := c.code.identify(r, address)
	if r.Err != nil || id.cookie != cookie {
		return nil, ErrStale
	}
	return c.load(address, id)
}

// current returns whichever method is at an address now.
func (c *Resolver) current(address MethodAddress) (*Method, error) {
	r := c.vm.NewReader()
	id := c.code.identify(r, address)
	if r.Err != nil {
		return nil, ErrStale
	}
	if method, ok := c.methods.Get(methodKey{address, id.cookie}); ok {
		return method, nil
	}
	return c.load(address, id)
}

func (c *Resolver) load(address MethodAddress, id methodIdentity) (*Method, error) {
	method, err := c.code.readMethod(address, id)
	if err == nil {
		c.methods.Put(methodKey{address, id.cookie}, method)
	}
	return method, err
}
