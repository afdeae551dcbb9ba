// Package holders presents a traversal of the heap by its roots, each with the chains that lead from it.
package holders

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/histogram"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Report is one traversal, or the change between two.
type Report struct {
	// Growth says that the figures are differences.
	Growth   bool                `json:"growth"`
	Estimate *histogram.Estimate `json:"estimate"`
	Warning  string              `json:"warning,omitempty"`
	Total    Amount              `json:"total"`
	Roots    []*Root             `json:"roots"`
	Omitted  *Omitted            `json:"omitted,omitempty"`
	Graph    []*Edge             `json:"graph"`
}

// Omitted is the roots past the limit.
type Omitted struct {
	Roots int `json:"roots"`
	Amount
}

// Amount is some objects.
type Amount struct {
	Instances int64 `json:"instances"`
	Bytes     int64 `json:"bytes"`
}

func (a *Amount) add(instances, bytes int64) {
	a.Instances, a.Bytes = a.Instances+instances, a.Bytes+bytes
}

// Root is all that a static field, a thread or a class loader holds.
type Root struct {
	Name string `json:"root"`
	Amount
	Chains []*Chain `json:"chains"`
}

// Chain is the objects of the class in its last frame. Its first frame is its root.
type Chain struct {
	Frames []string `json:"frames"`
	Amount
}

// Edge is the references from one class to another, and the objects that they were the first to reach.
type Edge struct {
	From       string `json:"from"`
	To         string `json:"to"`
	References int64  `json:"references"`
	Amount
}

// Of reports a traversal.
func Of(traversal heap.Result) *Report { return sum(map[int64]heap.Result{1: traversal}) }

// Growth reports what changed, the fastest growing first.
func Growth(before, after heap.Result) *Report {
	report := sum(map[int64]heap.Result{-1: before, 1: after})
	report.Growth, report.Estimate = true, histogram.EstimateOf(before, after)
	return report
}

// sum adds up traversals, each times its sign.
func sum(traversals map[int64]heap.Result) *Report {
	chains, edges := map[string]*Chain{}, map[[2]string]*Edge{}
	for sign, traversal := range traversals {
		for _, chain := range traversal.Chains {
			key := strings.Join(chain.Frames, "\x00")
			chains[key] = cmp.Or(chains[key], &Chain{Frames: chain.Frames})
			chains[key].add(sign*chain.Objects, sign*chain.Bytes)
		}
		for _, edge := range traversal.Graph {
			key := [2]string{edge.From, edge.To}
			edges[key] = cmp.Or(edges[key], &Edge{From: edge.From, To: edge.To})
			edges[key].References += sign * edge.References
			edges[key].add(sign*edge.Objects, sign*edge.Bytes)
		}
	}
	maps.DeleteFunc(chains, func(_ string, chain *Chain) bool { return chain.Amount == Amount{} })
	maps.DeleteFunc(edges, func(_ [2]string, edge *Edge) bool { return edge.Amount == Amount{} && edge.References == 0 })

	report := &Report{Estimate: histogram.EstimateOf(traversals[1]), Roots: []*Root{}, Graph: slices.AppendSeq([]*Edge{}, maps.Values(edges))}
	for _, traversal := range traversals {
		if traversal.Estimate.Poor() {
			report.Warning = cmp.Or(traversal.Warning(), report.Warning, heap.WrongRoots)
		}
	}
	roots := map[string]*Root{}
	for _, chain := range slices.SortedFunc(maps.Values(chains), func(a, b *Chain) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), slices.Compare(a.Frames, b.Frames))
	}) {
		root := roots[chain.Frames[0]]
		if root == nil {
			root = &Root{Name: chain.Frames[0]}
			roots[root.Name], report.Roots = root, append(report.Roots, root)
		}
		root.Chains = append(root.Chains, chain)
		root.add(chain.Instances, chain.Bytes)
		report.Total.add(chain.Instances, chain.Bytes)
	}
	slices.SortStableFunc(report.Roots, func(a, b *Root) int { return cmp.Compare(b.Bytes, a.Bytes) })
	slices.SortFunc(report.Graph, func(a, b *Edge) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return report
}

// Limit keeps the first roots, or all if count is 0. The total stays that of all.
func (r *Report) Limit(count int) {
	if count > 0 && count < len(r.Roots) {
		r.Omitted = &Omitted{Roots: len(r.Roots) - count}
		for _, root := range r.Roots[count:] {
			r.Omitted.add(root.Instances, root.Bytes)
		}
		r.Roots = r.Roots[:count]
	}
}

// Caveat returns a sentence that states the result's coverage and error.
func (r *Report) Caveat() string {
	if r.Warning != "" {
		return r.Estimate.String() + "; " + r.Warning
	}
	return r.Estimate.String()
}

// DefaultRoots is how many roots fill a screen.
const DefaultRoots = 10

// WriteText writes each root, and below it the few chains that have a tenth of it or more.
func (r *Report) WriteText(w io.Writer) error {
	const maxChains = 3
	out, figures := bufio.NewWriter(w), "%13d  %13d  %s\n"
	if r.Growth {
		figures = "%+13d  %+13d  %s\n"
	}
	fmt.Fprintf(out, "   #instances         #bytes  holder\n%s\n", strings.Repeat("-", 36))
	for _, root := range r.Roots {
		fmt.Fprintf(out, figures, root.Instances, root.Bytes, terminal.Safe(root.Name))
		for i, chain := range root.Chains[:min(len(root.Chains), maxChains)] {
			if len(chain.Frames) > 1 && (i == 0 || chain.Bytes > 0 && chain.Bytes >= root.Bytes/10) {
				fmt.Fprintf(out, figures, chain.Instances, chain.Bytes, "  > "+terminal.Safe(strings.Join(chain.Frames[1:], " > ")))
			}
		}
	}
	if o := r.Omitted; o != nil {
		fmt.Fprintf(out, figures, o.Instances, o.Bytes, fmt.Sprintf("[%d more; --limit 0 shows all]", o.Roots))
	}
	fmt.Fprintf(out, figures, r.Total.Instances, r.Total.Bytes, "Total")
	return out.Flush()
}
