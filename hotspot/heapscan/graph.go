package heapscan

import "unique"

// ClassReference counts the references from the objects of one class to those of another.
type ClassReference struct {
	// From is "[root]" for static fields, threads and class loaders.
	From, To   string
	References int64
	// Objects and Bytes count the objects that the traversal first reached through these references.
	Objects, Bytes int64
}

// Once the graph has maxClassEdges, all further pairs of classes share one edge.
const maxClassEdges = 1 << 15

type classPair struct{ from, to label }

type classEdge struct {
	classPair
	references int64
	reached    usage
}

// classGraph says which classes refer to which.
type classGraph map[classPair]*classEdge

var rootLabel, otherLabel = unique.Make("[root]"), unique.Make(otherChains)

func (g classGraph) edge(pair classPair) *classEdge {
	if g[pair] == nil && len(g) >= maxClassEdges {
		pair = classPair{otherLabel, otherLabel}
	}
	if g[pair] == nil {
		g[pair] = &classEdge{classPair: pair}
	}
	return g[pair]
}

func (g classGraph) list() []ClassReference {
	list := make([]ClassReference, 0, len(g))
	for _, e := range g {
		list = append(list, ClassReference{e.from.Value(), e.to.Value(), e.references, e.reached.objects, e.reached.bytes})
	}
	return list
}
