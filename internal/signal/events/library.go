package events

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/elf/usdt"
)

// library is what has been found in one libjvm, for all the JVMs that map it. It must not refer to the
// file, since it lives exactly as long as the file does.
type library struct {
	load sync.Once
	// symbols are those that the table's hooks may mean, without the compiler's clones.
	symbols   []native.Symbol
	probes    map[string][]usdt.Probe
	probesErr error

	mu    sync.Mutex
	sites map[place]foundSites
}

// place is a hook's entry, or its exits.
type place struct {
	hook  hook
	exits bool
}

type foundSites struct {
	function native.Symbol
	sites    []probesite.Site
	// probes goes with sites, for a USDT hook.
	probes []usdt.Probe
	err    error
}

var libraries = struct {
	sync.Mutex
	byFile map[weak.Pointer[native.File]]*library
}{byFile: map[weak.Pointer[native.File]]*library{}}

func libraryOf(file *native.File) *library {
	key := weak.Make(file)
	libraries.Lock()
	l := libraries.byFile[key]
	if l == nil {
		l = &library{sites: map[place]foundSites{}, probes: map[string][]usdt.Probe{}}
		libraries.byFile[key] = l
		runtime.AddCleanup(file, func(key weak.Pointer[native.File]) {
			libraries.Lock()
			defer libraries.Unlock()
			delete(libraries.byFile, key)
		}, key)
	}
	libraries.Unlock()
	l.load.Do(func() {
		// A clone has a dot in its name. It gets only some of the calls, and perhaps other arguments.
		l.symbols = slices.DeleteFunc(file.WithPrefix(symbolPrefixes()...), func(s native.Symbol) bool { return strings.Contains(s.Name, ".") })
		var probes []usdt.Probe
		probes, l.probesErr = usdt.Probes(file)
		for _, probe := range probes {
			name := strings.ToValidUTF8(probe.Provider+":"+probe.Name, "?")
			l.probes[name] = append(l.probes[name], probe)
		}
	})
	return l
}

func (l *library) find(file *native.File, at place) foundSites {
	l.mu.Lock()
	defer l.mu.Unlock()
	found, ok := l.sites[at]
	if !ok {
		if at.hook.isUSDT() {
			found = l.findProbe(file, at.hook)
		} else {
			found = l.findFunction(file, at)
		}
		l.sites[at] = found
	}
	return found
}

var (
	errStripped = errors.New("libjvm has no symbol table")
	errNoUSDT   = errors.New("libjvm was built without USDT probes")
)

func (l *library) findFunction(file *native.File, at place) (found foundSites) {
	for _, name := range at.hook.alternatives() {
		prefix, open := strings.CutSuffix(name, "*")
		i := slices.IndexFunc(l.symbols, func(s native.Symbol) bool { return s.Name == name || open && strings.HasPrefix(s.Name, prefix) })
		if i < 0 {
			continue
		}
		found.function = l.symbols[i]
		if at.exits {
			found.sites, found.err = probesite.Exits(file, found.function)
			return found
		}
		site, err := probesite.Entry(file, found.function)
		found.sites, found.err = []probesite.Site{site}, err
		return found
	}
	if file.Stripped() {
		return foundSites{err: errStripped}
	}
	return foundSites{err: fmt.Errorf("libjvm has no symbol %s", strings.Join(at.hook.alternatives(), " or "))}
}

func (l *library) findProbe(file *native.File, name hook) foundSites {
	const maxSites = 64
	found := foundSites{probes: l.probes[string(name)]}
	switch {
	case l.probesErr != nil:
		return foundSites{err: l.probesErr}
	case len(l.probes) == 0:
		return foundSites{err: errNoUSDT}
	case len(found.probes) == 0:
		return foundSites{err: fmt.Errorf("libjvm has no USDT probe %s", name)}
	case len(found.probes) > maxSites:
		return foundSites{err: fmt.Errorf("the USDT probe %s has more than %d sites", name, maxSites)}
	}
	for _, probe := range found.probes {
		if !probesite.IsNop(file, probe.Address) {
			return foundSites{err: fmt.Errorf("the note of the USDT probe %s does not point at a nop", name)}
		}
		found.sites = append(found.sites, probesite.Site{Address: probe.Address, Emulated: true})
	}
	return found
}
