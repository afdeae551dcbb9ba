package histogram

import (
	"fmt"

	"github.com/jvmtap/jvmtap/internal/signal/heap"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Estimate describes the coverage and error of a result that comes from a traversal.
type Estimate struct {
	// ReachedBytes are CoveragePercent of UsedBytes. The last two are left out if the JVM does not tell what it uses.
	ReachedBytes    int64 `json:"reached_bytes"`
	UsedBytes       int64 `json:"used_bytes,omitempty"`
	CoveragePercent int64 `json:"coverage_percent,omitempty"`
	// UnusableBytes of UsedBytes are the ends of G1's humongous regions.
	UnusableBytes int64 `json:"unusable_bytes,omitempty"`
	// ErrorBytes are ErrorPercent of ReachedBytes.
	ErrorBytes   int64 `json:"error_bytes"`
	ErrorPercent int64 `json:"error_percent"`
}

// EstimateOf describes the last traversal among some scans, with the errors of all. It is nil if there is none.
func EstimateOf(scans ...heap.Result) *Estimate {
	var all *heap.Estimate
	for _, scan := range scans {
		if scan.Estimate != nil {
			next := *scan.Estimate
			if all != nil {
				next.DoubtfulBytes += all.DoubtfulBytes
			}
			all = &next
		}
	}
	if all == nil {
		return nil
	}
	return &Estimate{all.Bytes, all.UsedBytes, all.CoveragePercent(), all.UnusableBytes, all.DoubtfulBytes, all.ErrorPercent()}
}

func (e *Estimate) String() string {
	text := "an estimate of what is reachable: " + terminal.Bytes(e.ReachedBytes)
	if e.UsedBytes > 0 {
		text += fmt.Sprintf(", or %d%% of the %s in use; %s", e.CoveragePercent, terminal.Bytes(e.UsedBytes), e.rest())
	}
	if e.ErrorBytes > 0 {
		text += fmt.Sprintf("; %s (%d%%) may be counted twice or not at all", terminal.Bytes(e.ErrorBytes), e.ErrorPercent)
	}
	return text
}

// rest says what the bytes are that are in use, but were not reached.
func (e *Estimate) rest() string {
	const notablePercent = 5
	if 100*e.UnusableBytes < notablePercent*e.UsedBytes {
		return "the rest is garbage or was missed"
	}
	return fmt.Sprintf("%s (%d%%) is the unusable ends of humongous regions, and %s is garbage or was missed", terminal.Bytes(e.UnusableBytes),
		100*e.UnusableBytes/e.UsedBytes, terminal.Bytes(max(e.UsedBytes-e.UnusableBytes-e.ReachedBytes, 0)))
}
