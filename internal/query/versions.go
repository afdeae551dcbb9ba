package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Versions returns those that were observed in a range, the oldest first. Of q's filters it applies the JVM.
func (r *Reader) Versions(ctx context.Context, q Query) ([]string, error) {
	// Versions that appear within this time of the first are taken to have run already, and go by their names.
	const together index.Millis = 5000
	since, earliest := map[string]index.Millis{}, q.To
	for _, q.Type = range []model.ProfileType{model.CPU, model.OffCPU} {
		err := r.indexes(ctx, q, q.Length(), &Damage{}, func(x index.Index) {
			for _, o := range x.Observed {
				when := o.Within(q.Range)
				if o.Version != "" && when.Length() > 0 && q.JVM.Matches(o.JVMID) && len(since) < maxChoices {
					since[o.Version], earliest = min(cmp.Or(since[o.Version], when.From), when.From), min(earliest, when.From)
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	versions := slices.AppendSeq([]string{}, maps.Keys(since))
	slices.SortFunc(versions, func(a, b string) int {
		byAge := cmp.Compare(max(since[a], earliest+together), max(since[b], earliest+together))
		return cmp.Or(byAge, slices.Compare(numbersIn(a), numbersIn(b)), cmp.Compare(a, b))
	})
	return versions, nil
}

// numbersIn returns the numbers of a version, so that 1.9 comes before 1.10.
func numbersIn(version string) (numbers []int) {
	for _, digits := range strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' }) {
		number, _ := strconv.Atoi(digits) // One that is too large becomes the largest.
		numbers = append(numbers, number)
	}
	return numbers
}
