package events

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// collection is one finished collection, from either source.
type collection struct {
	name, action, cause string
	start, end          time.Time
	pause               bool
}

// collected makes the span of a collection, to which the caller may add pools.
func (p *plan) collected(record *unwinder.Record, c collection) *node {
	if !p.wanted || c.end.Sub(c.start) < p.settings.Threshold {
		return &node{hidden: true}
	}
	attributes := []model.Attribute{model.Text("jvm.gc.name", c.name), model.Text("jvm.gc.action", c.action), model.Bool("jvm.gc.pause", c.pause)}
	return &node{Span: model.Span{Name: model.GCSpan, Start: c.start, End: c.end, Attributes: p.where(record, known(attributes, "jvm.gc.cause", c.cause))}}
}

// usualAction returns the action that a manager's GC notifications report, for hooks that are not passed one.
func usualAction(manager string) string {
	switch {
	case slices.Contains([]string{"Copy", "ParNew", "PS Scavenge", "G1 Young Generation"}, manager):
		return "end of minor GC"
	case manager == "G1 Concurrent GC":
		return "end of concurrent GC pause"
	case strings.HasSuffix(manager, " Cycles"):
		return "end of GC cycle"
	case strings.HasSuffix(manager, " Pauses"):
		return "end of GC pause"
	default:
		return "end of major GC"
	}
}

var poolKeyCharacters = strings.NewReplacer(" ", "_", "-", "_", "'", "")

func (n *node) addPool(pool string, before, after unwinder.Value) {
	if n.hidden || pool == "" {
		return
	}
	key := "jvm.gc.pool." + poolKeyCharacters.Replace(strings.ToLower(pool))
	n.Attributes = append(n.Attributes, model.Int(key+".before", int64(before)), model.Int(key+".after", int64(after)))
}

func (p *plan) pausesHaveParents() bool {
	return p.wanted && (p.watches(model.VMOperation) || p.watches(model.Safepoint))
}

// These are the arguments at a manager's hooks.
const (
	gcManager = iota
	// gcCounts is false in the calls that only add to a collection's time.
	gcCounts
	gcNumber
	gcSafepoint
	gcCause
	gcAction
	gcHasSizes
)

// managers probes the GC managers. It pairs begins with ends in Go, since a concurrent cycle may end on another thread.
type managers struct {
	*plan
	mempool.GCLayout
	causes  []string
	begun   map[unwinder.Value]unwinder.Event
	numbers map[remote.Address]numbered
}

func gcBySymbols(p *plan) {
	p.withinPause = p.watches(model.Safepoint)
	end := p.entry("end")
	if p.err != nil {
		return
	}
	layout, err := p.jvm.VM.Pools.GCLayout()
	p.fail(err)
	m := &managers{plan: p, GCLayout: layout, causes: p.jvm.VM.Pools.GCCauses(), begun: map[unwinder.Value]unwinder.Event{}, numbers: map[remote.Address]numbered{}}
	manager, safepoint := unwinder.Parameter(0), p.variable(hooks.SafepointCounter).Load(0, 4)
	var number, action unwinder.Path
	if layout.Last != 0 {
		m.readNumbers()
		p.catchUp = m.readNumbers
		number = manager.Pointer(layout.Last).Pointer(mempool.GCRecordNumber)
	}
	if strings.HasSuffix(end.Function.Name, "PKc") {
		action = p.stackParameter(end, 7)
	}
	p.at("begin", always(unwinder.Instant, m.begin, manager, unwinder.Parameter(1), number, safepoint))
	arguments := paths{manager, unwinder.Parameter(4), number, safepoint, unwinder.Parameter(5), action, unwinder.Parameter(1)}
	if !p.wanted || layout.Last == 0 || !p.optional("pool sizes", func() { m.withPools(arguments) }) {
		p.at("end", always(unwinder.Instant, func(r *unwinder.Record) { m.end(r, &r.Event.Arguments) }, arguments...))
	}
	p.withinPause = false
	if p.wanted {
		p.optional("G1's concurrent cycles", func() { markingCycles(p) })
	}
}

// withPools reads the JVM's own record of the collection, which is complete when gc_end returns.
func (m *managers) withPools(arguments paths) {
	record, pools := unwinder.BeginArgument(gcManager).Pointer(m.Last), min(len(m.Pools), unwinder.MaxArguments)
	before := make(paths, pools)
	for i := range before {
		before[i] = record.Pointer(mempool.GCRecordBefore).Pointer(remote.Offset(i)*mempool.UsageSize + mempool.UsageUsed)
	}
	m.at("end", begin(arguments...))
	m.atEnds("end", always(unwinder.End, func(r *unwinder.Record) { m.end(r, &r.Event.BeginArguments) }, before...).
		withText(record.Pointer(mempool.GCRecordAfter), unwinder.Constant(unwinder.Value(pools*int(mempool.UsageSize)))))
}

func (m *managers) name(manager unwinder.Value) (string, bool) {
	i := slices.IndexFunc(m.Managers, func(known mempool.GCManager) bool { return known.Address == remote.Address(manager) })
	if i < 0 {
		return "", false
	}
	return m.Managers[i].Name, true
}

func (m *managers) begin(record *unwinder.Record) {
	arguments := &record.Event.Arguments
	if _, ok := m.name(arguments[gcManager]); ok && uint8(arguments[gcCounts]) != 0 {
		m.begun[arguments[gcManager]] = *record.Event
	}
}

func (m *managers) end(record *unwinder.Record, arguments *[unwinder.MaxArguments]unwinder.Value) {
	if uint8(arguments[gcCounts]) == 0 {
		return
	}
	begun, ok := m.begun[arguments[gcManager]]
	delete(m.begun, arguments[gcManager])
	if !ok || begun.Arguments[gcNumber] != arguments[gcNumber] {
		m.out.Drop(droppedUnpaired, 1)
		return
	}
	c := collection{
		action: m.literal(arguments[gcAction]), start: begun.At(record.Event), end: record.Event.Begin,
		pause: inSafepoint(arguments[gcSafepoint]) && begun.Arguments[gcSafepoint] == arguments[gcSafepoint],
	}
	c.name, _ = m.name(arguments[gcManager])
	if cause := int(uint32(arguments[gcCause])); cause < len(m.causes) {
		c.cause = m.causes[cause]
	}
	c.action = cmp.Or(c.action, usualAction(c.name))
	m.count(remote.Address(arguments[gcManager]), int64(arguments[gcNumber])+1, c)
	n := m.collected(record, c)
	for i, after := 0, record.Event.Text; uint8(arguments[gcHasSizes]) != 0 && len(after) >= int(mempool.UsageSize); i, after = i+1, after[mempool.UsageSize:] {
		n.addPool(m.Pools[i], record.Event.Arguments[i], unwinder.Value(binary.LittleEndian.Uint64(after[mempool.UsageUsed:])))
	}
	if c.pause && m.pausesHaveParents() {
		m.traces.add(pauseFamily(record), n, true)
	} else {
		m.traces.publish(n)
	}
}

// markingCycles makes spans of G1's concurrent cycles, which no manager counts.
func markingCycles(p *plan) {
	if p.jvm.VM.Collector() != vmstructs.G1 {
		return
	}
	p.at("cycle begin", begin().inPair(1))
	p.at("cycle end", p.end(func(record *unwinder.Record) {
		p.span("jvm.gc.concurrent_cycle", record, model.Bool("jvm.gc.pause", false))
	}).inPair(1).withCount(false))
}

// gcByUSDT builds the gc event from USDT probes, which fire once for each memory pool. The first end is taken as the
// end of the collection.
func gcByUSDT(p *plan) {
	const pool, manager, used, cause, arguments = 0, 1, 2, 3, 6
	type latest struct {
		*node
		ended unwinder.Event
	}
	p.withinPause = p.watches(model.Safepoint)
	seen := map[string]latest{}
	handle := func(record *unwinder.Record) {
		const maxManagers, maxAttributes = 16, 64
		event, name := record.Event, p.literal(record.Event.Arguments[manager])
		last, ok := seen[name]
		if !ok || event.Begin.After(last.ended.At(event)) {
			c := collection{name: name, action: usualAction(name), start: event.Begin, end: event.End, pause: p.jvm.Names.Thread(record).Name == "VM Thread"}
			c.cause = textIn(event.BeginArguments[cause:])
			if c.cause == "No GC" && !c.pause {
				c.cause = ""
			}
			p.countCollections(c, p.weight())
			last = latest{p.collected(record, c), *event}
			if ok || len(seen) < maxManagers {
				seen[name] = last
			}
			if c.pause && p.pausesHaveParents() {
				p.traces.add(pauseFamily(record), last.node, true)
			} else {
				p.traces.linger(last.node)
			}
		}
		if len(last.Attributes) < maxAttributes {
			last.addPool(p.literal(event.Arguments[pool]), event.BeginArguments[used], event.Arguments[used])
		}
	}
	// Shenandoah forgets the cause before the end, and a begin copies no text, so it goes in the spare arguments.
	counter, err := p.jvm.VM.PerfAddress("sun.gc.cause")
	words := make(paths, unwinder.MaxArguments-cause)
	for i := range words {
		words[i] = unwinder.Constant(unwinder.Value(counter)).Pointer(remote.Offset(8 * i))
	}
	p.atProbe("begin", arguments, func(a paths) action { return begin(append(paths{a[2], a[0], a[5]}, words...)...).keyed() })
	p.atProbe("end", arguments, func(a paths) action { return always(unwinder.End, handle, a[2], a[0], a[5]).keyed() })
	p.optional("the cause", func() { p.fail(err) })
	if collector := p.jvm.VM.Collector(); collector == vmstructs.ZGC || collector == vmstructs.Shenandoah {
		p.lacks = append(p.lacks, "pauses: USDT has only this collector's cycles, so its pauses show as safepoints alone")
	}
}

func textIn(words []unwinder.Value) string {
	var raw []byte
	for _, word := range words {
		raw = binary.LittleEndian.AppendUint64(raw, uint64(word))
	}
	return remote.Text(raw)
}

// systemGC logs who calls System.gc(). It leaves out the calls that the JVM ignores.
func systemGC(p *plan) {
	p.settings.Stack = true
	ignored := unwinder.Constant(unwinder.Value(p.jvm.VM.Flags["DisableExplicitGC"])).Load(0, 1)
	do := p.instant(func(record *unwinder.Record) {
		p.log(record, model.Log{Name: model.SystemGCLog, Message: "System.gc() was called"})
	})
	do.Condition = &unwinder.Condition{Path: ignored, Value: 0, Equal: true}
	p.at("call", do)
}
