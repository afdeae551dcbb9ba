package triage

import (
	"cmp"
	"maps"
	"slices"
)

// Limits on the keys of a table: one for the whole JVM, and one nested in an entry of such a table.
const (
	maxKeys    = 4096
	maxDetails = 32
)

// heaviest returns a table's keys by falling weight.
func heaviest[K cmp.Ordered, V any](table map[K]V, weight func(V) int64) []K {
	return slices.SortedFunc(maps.Keys(table), func(a, b K) int {
		return cmp.Or(cmp.Compare(weight(table[b]), weight(table[a])), cmp.Compare(a, b))
	})
}

// entry finds or creates a key's value. A full table drops its lighter half, so that a heavy key that comes late still
// gets in.
func entry[K cmp.Ordered, V any](table *map[K]*V, key K, limit int, weight func(*V) int64) *V {
	if value := (*table)[key]; value != nil {
		return value
	}
	if *table == nil {
		*table = map[K]*V{}
	}
	if len(*table) >= limit {
		for _, light := range heaviest(*table, weight)[limit/2:] {
			delete(*table, light)
		}
	}
	(*table)[key] = new(V)
	return (*table)[key]
}

// tally adds up amounts by name. Its zero value is empty.
type tally struct{ amounts map[string]*int64 }

func amountOf(amount *int64) int64 { return *amount }

func (t *tally) add(name string, amount int64) {
	*entry(&t.amounts, name, maxDetails, amountOf) += amount
}

func (t *tally) names() []string { return heaviest(t.amounts, amountOf) }

// top returns the heaviest name, or none.
func (t *tally) top() (name string, amount int64) {
	if names := t.names(); len(names) > 0 {
		return names[0], *t.amounts[names[0]]
	}
	return "", 0
}
