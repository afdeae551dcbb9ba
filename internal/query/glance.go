package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query/journal"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	glanceCells = 90
	maxGlanced  = 50
	// glanceStep is the finest step. Below it, a chart would show only which moments had a sample.
	glanceStep  index.Millis = 1000
	pausedChart              = "paused"
)

// GlanceTypes are the profiles that have a chart.
var GlanceTypes = []model.ProfileType{model.CPU, model.Lock, model.Alloc}

// Glance holds a service's small charts on the front page.
type Glance struct {
	All Charts `json:"all"`
	// JVMs has those that were seen last, and Omitted counts the others, which are in All.
	JVMs    []Charts `json:"jvms"`
	Omitted int      `json:"omitted"`
	Damage  Damage   `json:"damage"`
}

// Charts is one row of a Glance.
type Charts struct {
	model.JVMID
	// Charts has cpu, paused, lock and alloc, where those were observed.
	Charts map[string]*Chart `json:"charts"`
	// Alarms are the kinds of serious event that occurred, such as a deadlock.
	Alarms []store.EventKind `json:"alarms"`
	// Exited is the time of an exit in the range, or 0.
	Exited index.Millis `json:"exited"`
}

// Chart is amounts over time.
type Chart struct {
	index.Grid
	Coverage
}

func newCharts(jvm model.JVMID) *Charts {
	return &Charts{JVMID: jvm, Charts: map[string]*Chart{}, Alarms: []store.EventKind{}}
}

// glanceBuilder adds each amount to the service's row, and to its JVM's if there is room for that.
type glanceBuilder struct {
	within index.Range
	step   index.Millis
	all    *Charts
	jvms   map[model.JVMID]*Charts
	// omitted has the JVMs without a row that have data in the range, and older all that profiles leave no row for.
	omitted, older map[model.JVMID]bool
}

func (b *glanceBuilder) rows(jvm model.JVMID) []*Charts {
	if b.jvms[jvm] == nil {
		if b.older[jvm] || len(b.jvms) >= maxGlanced {
			b.omitted[jvm] = true
			return []*Charts{b.all}
		}
		b.jvms[jvm] = newCharts(jvm)
	}
	return []*Charts{b.all, b.jvms[jvm]}
}

func (b *glanceBuilder) update(name string, jvm model.JVMID, when index.Range, change func(*Chart)) {
	if when.Overlap(b.within) == 0 {
		return
	}
	for _, row := range b.rows(jvm) {
		if row.Charts[name] == nil {
			row.Charts[name] = &Chart{Grid: index.NewGrid(b.within, b.step)}
		}
		change(row.Charts[name])
	}
}

func (b *glanceBuilder) adder(name string) func(model.JVMID, index.Range, float64) {
	return func(jvm model.JVMID, when index.Range, amount float64) {
		b.update(name, jvm, when, func(c *Chart) { addWithin(c.Grid, b.within, when, amount) })
	}
}

func (b *glanceBuilder) observer(name string) func(index.Observation) {
	return func(o index.Observation) {
		b.update(name, o.JVMID, o.Range, func(c *Chart) { c.Observe(o, b.within) })
	}
}

func (b *glanceBuilder) addEvent(e store.Event, when index.Range) {
	if e.Kind == store.Start {
		return
	}
	for _, row := range b.rows(e.JVMID) { // An idle JVM has a row too.
		switch e.Kind {
		case store.Deadlock, store.OutOfMemory, store.OOMKill:
			if !slices.Contains(row.Alarms, e.Kind) {
				row.Alarms = append(row.Alarms, e.Kind)
			}
		case store.Exit:
			row.Exited = max(row.Exited, when.From)
		}
	}
}

// finish returns a row. Pauses are reported whenever a JVM is profiled, so that time counts as observed for them too.
func (row *Charts) finish() Charts {
	if paused := row.Charts[pausedChart]; paused != nil {
		for _, name := range GlanceTypes {
			if chart := row.Charts[string(name)]; chart != nil {
				for _, observed := range chart.Observed {
					paused.Observed = paused.Observed.Add(observed)
				}
			}
		}
	}
	return *row
}

// Glance returns the charts of a range.
func (r *Reader) Glance(ctx context.Context, within index.Range) (Glance, error) {
	b := glanceBuilder{
		within: within, step: max(stepFor(within, glanceCells), glanceStep), all: newCharts(model.JVMID{}),
		jvms: map[model.JVMID]*Charts{}, omitted: map[model.JVMID]bool{}, older: map[model.JVMID]bool{},
	}
	seen := r.listing.Seen
	newest := slices.SortedFunc(maps.Keys(seen), func(a, b model.JVMID) int { return cmp.Or(cmp.Compare(seen[b], seen[a]), model.CompareJVMIDs(a, b)) })
	for _, jvm := range newest[min(len(newest), maxGlanced):] {
		b.older[jvm] = true
	}
	g := Glance{JVMs: []Charts{}, Damage: r.listing.Damage(within)}
	for _, name := range GlanceTypes {
		observe := b.observer(string(name))
		err := r.indexes(ctx, Query{Type: name, Range: within}, b.step, &g.Damage, func(x index.Index) {
			x.Amounts(b.adder(string(name)))
			for _, o := range x.Observed {
				observe(o)
			}
		})
		if err != nil {
			return g, err
		}
	}
	paused := journal.PausedTime{Add: b.adder(pausedChart), Observe: b.observer(pausedChart)}
	err := r.journals.Events(ctx, journal.Query{Range: within}, &g.Damage, paused, b.addEvent)
	for _, jvm := range slices.SortedFunc(maps.Keys(b.jvms), model.CompareJVMIDs) {
		g.JVMs = append(g.JVMs, b.jvms[jvm].finish())
	}
	g.All, g.Omitted = b.all.finish(), len(b.omitted)
	return g, err
}
