package hooks

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/elf/usdt"
)

// ErrStripped means that libjvm lacks the symbols by which a function is found.
var ErrStripped = errors.New("libjvm has no symbol table; install its debug package, which `jvmtap doctor` names")

var errNoUSDT = errors.New("libjvm was built without USDT probes")

// Found is a hook's location in one libjvm. Its slices are shared, and must not be changed.
type Found struct {
	// Function is zero for a USDT probe.
	Function native.Symbol
	Sites    []probesite.Site
	// Probes holds the USDT note of each of Sites, for a USDT probe.
	Probes []usdt.Probe
}

// Finder finds hooks in one libjvm. It is safe for concurrent use.
type Finder struct {
	file *native.File
	*index
}

// index is what has been found in one libjvm, for all the JVMs that map it. It must not refer to the
// file, since it lives exactly as long as the file does.
type index struct {
	load sync.Once
	// symbols are the symbols that could match a hook, leaving out compiler-generated clones.
	symbols   []native.Symbol
	probes    map[string][]usdt.Probe
	probesErr error

	mu      sync.Mutex
	results map[query]result
}

type query struct {
	hook Hook
	ends bool
}

type result struct {
	found Found
	err   error
}

var indexes = struct {
	sync.Mutex
	byFile map[weak.Pointer[native.File]]*index
}{byFile: map[weak.Pointer[native.File]]*index{}}

// In returns the Finder of a libjvm. The first call for a file reads its symbols and notes.
func In(libjvm *native.File) Finder {
	key := weak.Make(libjvm)
	indexes.Lock()
	x := indexes.byFile[key]
	if x == nil {
		x = &index{results: map[query]result{}, probes: map[string][]usdt.Probe{}}
		indexes.byFile[key] = x
		runtime.AddCleanup(libjvm, func(key weak.Pointer[native.File]) {
			indexes.Lock()
			defer indexes.Unlock()
			delete(indexes.byFile, key)
		}, key)
	}
	indexes.Unlock()
	x.load.Do(func() {
		// A clone has a dot in its name. It gets only some of the calls, and perhaps other arguments.
		x.symbols = slices.DeleteFunc(libjvm.WithPrefix(prefixes...), func(s native.Symbol) bool { return strings.Contains(s.Name, ".") })
		var probes []usdt.Probe
		probes, x.probesErr = usdt.Probes(libjvm)
		for _, probe := range probes {
			name := strings.ToValidUTF8(probe.Provider+":"+probe.Name, "?")
			x.probes[name] = append(x.probes[name], probe)
		}
	})
	return Finder{libjvm, x}
}

// Entry finds the one site at which a function has its arguments, or each site of a USDT probe.
func (f Finder) Entry(hook Hook) (Found, error) { return f.find(query{hook: hook}) }

// Ends finds a function's exit sites. Exactly one of them fires as each call ends.
func (f Finder) Ends(hook Hook) (Found, error) { return f.find(query{hook: hook, ends: true}) }

// Has reports whether libjvm has a function.
func (f Finder) Has(hook Hook) bool {
	_, err := f.symbol(hook)
	return err == nil
}

// USDT returns the names of libjvm's USDT probes, sorted.
func (f Finder) USDT() []string { return slices.Sorted(maps.Keys(f.probes)) }

func (f Finder) find(q query) (Found, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r, ok := f.results[q]
	if !ok {
		if q.hook.usdt {
			r.found, r.err = f.findProbe(q.hook.name)
		} else {
			r.found, r.err = f.findFunction(q)
		}
		f.results[q] = r
	}
	return r.found, r.err
}

func (f Finder) symbol(hook Hook) (native.Symbol, error) {
	for name := range strings.SplitSeq(hook.name, or) {
		prefix, open := strings.CutSuffix(name, "*")
		if i := slices.IndexFunc(f.symbols, func(s native.Symbol) bool { return s.Name == name || open && strings.HasPrefix(s.Name, prefix) }); i >= 0 {
			return f.symbols[i], nil
		}
	}
	if f.file.Stripped() {
		return native.Symbol{}, ErrStripped
	}
	return native.Symbol{}, fmt.Errorf("libjvm has no symbol %s", hook)
}

func (f Finder) findFunction(q query) (Found, error) {
	function, err := f.symbol(q.hook)
	if err != nil {
		return Found{}, err
	}
	sites := make([]probesite.Site, 1)
	if q.ends {
		sites, err = probesite.Exits(f.file, function)
	} else {
		sites[0], err = probesite.Entry(f.file, function)
	}
	if err != nil {
		return Found{}, err
	}
	return Found{Function: function, Sites: sites}, nil
}

func (f Finder) findProbe(name string) (Found, error) {
	const maxSites = 64
	found := Found{Probes: f.probes[name]}
	switch {
	case f.probesErr != nil:
		return Found{}, f.probesErr
	case len(f.probes) == 0:
		return Found{}, errNoUSDT
	case len(found.Probes) == 0:
		return Found{}, fmt.Errorf("libjvm has no USDT probe %s", name)
	case len(found.Probes) > maxSites:
		return Found{}, fmt.Errorf("the USDT probe %s has more than %d sites", name, maxSites)
	}
	for _, probe := range found.Probes {
		if !probesite.IsNop(f.file, probe.Address) {
			return Found{}, fmt.Errorf("the note of the USDT probe %s does not point at a nop", name)
		}
		found.Sites = append(found.Sites, probesite.Site{Address: probe.Address, Emulated: true})
	}
	return found, nil
}
