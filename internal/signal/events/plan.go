package events

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/usdt"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// plan builds the probe of one event from one recipe. It remembers its first error, so recipes need not check errors.
type plan struct {
	*source
	event    model.EventName
	settings model.EventOptions
	// wanted says that the event's spans or logs have a consumer. If not, only its totals do.
	wanted bool
	// raw marks a probe that has no totals: a USDT probe requested by name, or a wait that is reported only within
	// requests.
	raw bool
	// While withinPause is set, added sites do not wake the Go reader. The end of the safepoint does, if need be.
	withinPause bool
	origin      origin
	roles       roles

	sites []observed.Site
	// counted lists the sites whose BPF counters make up the event's totals. tally holds the totals that Go keeps
	// itself.
	counted     []int
	tally       model.EventCount
	used, lacks []string
	err         error

	// probe is nil if it could not be attached, and byJVM if the JVM has no counters of the event.
	probe *observed.Probe
	byJVM *counted
	// catchUp, if set, brings tally up to date.
	catchUp func()
}

// action is what to do at a site.
type action struct {
	unwinder.Site
	handle  func(*unwinder.Record)
	counted bool
}

type paths = []unwinder.Path

// choose returns the plan of the first recipe that works on this JVM. If none does, the plan's error has every reason.
func (s *source) choose(event event, settings model.EventOptions) *plan {
	if s.layoutErr != nil {
		return &plan{source: s, event: event.name, err: s.layoutErr}
	}
	recipes := slices.Clone(event.recipes)
	if s.jvm.LibJVM.ELF.Stripped() {
		// Some hooks are exported, but without symbols their exits are harder to be sure of.
		slices.Reverse(recipes)
	}
	var reasons []string
	for _, recipe := range recipes {
		p := &plan{source: s, event: event.name, settings: settings, wanted: s.consumes(event.gives), origin: recipe.origin, roles: recipe.hooks}
		recipe.build(p)
		if p.err == nil {
			return p
		}
		reasons = append(reasons, p.err.Error())
	}
	return &plan{source: s, event: event.name, err: errors.New(strings.Join(reasons, "; "))}
}

func (p *plan) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// optional adds sites that the event can do without, and reports whether it did.
func (p *plan) optional(detail string, build func()) bool {
	if p.err != nil {
		return false
	}
	sites, counted, used := p.sites, p.counted, p.used
	build()
	if p.err == nil {
		return true
	}
	p.lacks = append(p.lacks, detail+": "+p.err.Error())
	p.sites, p.counted, p.used, p.err = sites, counted, used, nil
	return false
}

func (p *plan) entry(role string) hooks.Found { return p.find(role, p.hooks.Entry) }

func (p *plan) find(role string, where func(hooks.Hook) (hooks.Found, error)) hooks.Found {
	if p.err != nil {
		return hooks.Found{}
	}
	hook := p.roles[role]
	found, err := where(hook)
	if err != nil {
		p.fail(err)
		return hooks.Found{}
	}
	name := hook.String()
	p.checkGate(name)
	if !hook.IsUSDT() {
		name = native.Demangle(found.Function.Name)
	}
	if !slices.Contains(p.used, name) {
		p.used = append(p.used, name)
	}
	return found
}

// isSelfContained reports whether the event's records can be handled even after the JVM has ended, and so can wait for the
// end of the interval. Those of USDT probes point to their names.
func (p *plan) isSelfContained() bool {
	return p.origin == fromSymbols && slices.Contains(pauseEvents, p.event)
}

func (p *plan) add(found hooks.Found, each func(index int) action) {
	for i, site := range found.Sites {
		do := each(i)
		do.Quiet, do.Deferred = p.withinPause, p.isSelfContained() && !do.Stack
		if do.counted {
			p.counted = append(p.counted, len(p.sites))
		}
		p.sites = append(p.sites, observed.Site{At: site, Do: do.Site, Handle: do.handle})
	}
}

// at adds an action at a function's entry, or at a USDT probe whose arguments are not needed.
func (p *plan) at(role string, do action) {
	p.add(p.entry(role), func(int) action { return do })
}

// atEnds adds an action at each exit of a function.
func (p *plan) atEnds(role string, do action) {
	p.add(p.find(role, p.hooks.Ends), func(int) action { return do })
}

// atProbe adds an action at each site of a USDT probe, which must have the given number of arguments.
func (p *plan) atProbe(role string, count int, each func(arguments paths) action) {
	found := p.entry(role)
	p.add(found, func(site int) action {
		arguments := make(paths, count)
		for i := range arguments {
			if specs := found.Probes[site].Args; i < len(specs) && specs[i].Kind != usdt.Unsupported {
				arguments[i] = pathOf(specs[i])
			} else {
				p.fail(fmt.Errorf("argument %d of the USDT probe %s cannot be read", i, p.roles[role]))
			}
		}
		return each(arguments)
	})
}

// pathOf returns the path to a USDT argument. For one in a register, the bits beyond its size are undefined.
func pathOf(argument usdt.Arg) unwinder.Path {
	switch register := unwinder.InRegister(unwinder.Register(argument.Register)); argument.Kind {
	case usdt.InRegister:
		return register
	case usdt.InMemory:
		return register.Load(remote.Offset(argument.Offset), int(argument.Size))
	default:
		return unwinder.Constant(unwinder.Value(argument.Value))
	}
}

// variable returns a path that starts at one of libjvm's global variables.
func (p *plan) variable(name hooks.Variable) unwinder.Path {
	address, ok := p.jvm.VM.Symbol(string(name))
	if !ok {
		p.fail(fmt.Errorf("libjvm has no symbol %s", name))
	}
	return unwinder.Constant(unwinder.Value(address))
}

func begin(arguments ...unwinder.Path) action {
	return action{Site: unwinder.Site{Role: unwinder.Begin, Arguments: arguments}}
}

// instant returns the action for an event without a duration. BPF counts it, and sends it only if it has a consumer.
func (p *plan) instant(handle func(*unwinder.Record), arguments ...unwinder.Path) action {
	return action{Site: unwinder.Site{Arguments: arguments, Emit: p.wanted, Stack: p.settings.Stack}, handle: handle, counted: true}
}

// end is like instant, but ends a timed event. BPF sends it only if it lasted at least the threshold.
func (p *plan) end(handle func(*unwinder.Record), arguments ...unwinder.Path) action {
	do := p.instant(handle, arguments...)
	do.Role, do.Threshold = unwinder.End, p.settings.Threshold
	return do
}

// always returns an action that sends every hit, for events that Go counts or joins itself.
func always(role unwinder.Role, handle func(*unwinder.Record), arguments ...unwinder.Path) action {
	return action{Site: unwinder.Site{Role: role, Arguments: arguments, Emit: true}, handle: handle}
}

// keyed makes an action pair begins with ends by their first argument.
func (a action) keyed() action {
	a.Keyed = true
	return a
}

func (a action) inPair(pair uint8) action {
	a.Pair = pair
	return a
}

func (a action) withCount(counted bool) action {
	a.counted = counted
	return a
}

func (a action) withStack(stack bool) action {
	a.Stack = stack
	return a
}

func (a action) withText(address, length unwinder.Path) action {
	a.TextAddress, a.TextLength = &address, &length
	return a
}

// withClassName copies the name of a Klass, which may be unloaded before Go sees the record.
func (p *plan) withClassName(a action, klass unwinder.Path) action {
	name := klass.Pointer(p.layout.KlassName)
	return a.withText(name.Field(p.layout.SymbolBody), name.Load(p.layout.SymbolLength, 2))
}

func calls(p *plan) { p.at("call", action{counted: true}) }
