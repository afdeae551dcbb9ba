package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// maxScansBack is how many scans before the last one are looked at for one to compare it with.
	maxScansBack = 4
	// A holder is followed down its chains while one step has dominantShare of its bytes.
	dominantShare = 0.7
	// step parts the frames of a chain.
	step = "\x00"
)

// scan is a holders profile.
type scan struct {
	taken index.Millis
	// chains has the bytes of each chain, which starts with its root.
	chains    map[string]float64
	reachable float64
	// warning is the scan's own, if its roots may be wrong or it was cut short.
	warning string
}

// lastScan returns the JVM's newest scan before a moment, or nil.
func lastScan(ctx context.Context, s *check.Subject, before index.Millis) (*scan, error) {
	q, found := s.Query(), &scan{chains: map[string]float64{}}
	q.Type, q.Range = model.Holders, index.Range{From: min(q.From, before-1), To: before}
	summary, err := s.Reader.Samples(ctx, q, func(sample query.Sample) error {
		var chain []string
		for _, location := range slices.Backward(sample.Stack) {
			chain = append(chain, frames.NameOf(location))
		}
		found.chains[strings.Join(chain, step)] += sample.Value
		found.reachable += sample.Value
		return nil
	})
	if err != nil || found.reachable == 0 {
		return nil, err
	}
	found.taken = summary.Taken
	for _, note := range summary.Notes {
		if warning, ok := strings.CutPrefix(note, "jvm.heap.warning="); ok {
			found.warning = warning
		}
	}
	return found, nil
}

// earlierScan returns a scan from before another one, as early as is still in the range, or nil.
func earlierScan(ctx context.Context, s *check.Subject, later *scan) (earliest *scan, _ error) {
	if later == nil {
		return nil, nil
	}
	for range maxScansBack {
		found, err := lastScan(ctx, s, later.taken)
		if found == nil || found.taken >= later.taken || found.taken < s.Range.From && earliest != nil {
			return earliest, err
		}
		if found.warning == "" {
			earliest = found
		}
		later = found
	}
	return earliest, nil
}

// heaviestHolder returns the root with the most bytes, and the chain that most of those share.
func heaviestHolder(chains map[string]float64) (path []string, bytes float64) {
	for below := chains; len(below) > 0; {
		heads := map[string]float64{}
		for chain, amount := range below {
			head, _, _ := strings.Cut(chain, step)
			heads[head] += amount
		}
		head := check.Heaviest(heads, func(amount float64) float64 { return amount })[0]
		if path == nil {
			bytes = heads[head]
		} else if heads[head] < dominantShare*bytes {
			break
		}
		rests := map[string]float64{}
		for chain, amount := range below {
			if rest, ok := strings.CutPrefix(chain, head+step); ok {
				rests[rest] = amount
			}
		}
		path, below = append(path, head), rests
	}
	return path, bytes
}

// describePath keeps a chain's root and end, and the last steps between them that are not within the JDK's own classes.
func describePath(path []string) string {
	if len(path) == 1 {
		return path[0]
	}
	between := slices.DeleteFunc(slices.Clone(path[1:len(path)-1]), func(frame string) bool {
		// That a thread holds it in a ThreadLocal, and not in its stack, says where to look.
		return frames.OriginOf(frame) == frames.JDK && !strings.HasSuffix(frame, "hreadLocals")
	})
	if len(between) > check.Shown {
		between = slices.Insert(between[len(between)-check.Shown:], 0, "…")
	}
	return fmt.Sprintf("%s (> %s)", path[0], strings.Join(append(between, path[len(path)-1]), " > "))
}

// addHolders says what holds most of a scan, and what has grown most since an earlier one, which may be nil.
func addHolders(finding *check.Finding, s *check.Subject, last, earlier *scan) {
	path, held := heaviestHolder(last.chains)
	largest := fmt.Sprintf("%s held %s of the %s that were reachable at %s", describePath(path), size(held), size(last.reachable), check.Clock(last.taken.Time()))
	finding.Evidence = append(finding.Evidence, largest)
	finding.Look, finding.Next = s.Look(model.Holders), s.Command("heap", "--holders")
	if s.Directory != "" {
		finding.Next = s.View(model.Holders)
	}
	finding.Look.Search = path[0]
	finding.Estimates = append(finding.Estimates, "the holders' sizes, since the heap changes during a scan")
	if last.warning != "" {
		finding.Estimates = append(finding.Estimates, last.warning)
	}
	if earlier == nil || last.warning != "" {
		return
	}
	growth := map[string]float64{}
	for chain, bytes := range last.chains {
		growth[chain] += bytes
	}
	for chain, bytes := range earlier.chains {
		growth[chain] -= bytes
	}
	const notable = 0.02
	growing, grown := heaviestHolder(growth)
	since := fmt.Sprintf("by %s in the %s since an earlier scan", size(grown), check.Span(check.Duration(last.taken-earlier.taken)))
	switch {
	case grown < notable*last.reachable:
	case describePath(growing) == describePath(path):
		finding.Evidence = append(finding.Evidence, "it grew the most, "+since)
	default:
		// What grows is the leak, however much else is larger.
		finding.Evidence = slices.Insert(finding.Evidence, len(finding.Evidence)-1, describePath(growing)+" grew the most, "+since)
		finding.Look.Search = growing[0]
	}
}
