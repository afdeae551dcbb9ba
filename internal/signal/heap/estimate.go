package heap

import (
	"math"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Estimate describes the coverage and error of a heap traversal.
type Estimate struct {
	// Bytes were reached, of UsedBytes. UnusableBytes are the ends of G1's humongous regions, and the rest is garbage, or
	// was missed. UsedBytes is 0 if it is unknown.
	Bytes, UsedBytes, UnusableBytes int64
	// DoubtfulBytes may have been counted twice, or not at all.
	DoubtfulBytes int64
}

func estimateOf(traversal heapscan.Traversal) *Estimate {
	return &Estimate{
		Bytes: traversal.Bytes, UsedBytes: max(int64(traversal.UsedBytes), 0), UnusableBytes: int64(traversal.UnusableBytes),
		DoubtfulBytes: traversal.DoubtfulBytes,
	}
}

// CoveragePercent is the share of the heap in use that was reached, rounded down, or 0 if that is unknown.
func (e Estimate) CoveragePercent() int64 {
	if e.UsedBytes == 0 {
		return 0
	}
	// The heap may have grown during the traversal.
	return int64(min(100*float64(e.Bytes)/float64(e.UsedBytes), 100))
}

// ErrorPercent is the doubtful bytes as a share of those reached, rounded up.
func (e Estimate) ErrorPercent() int64 {
	return int64(math.Ceil(min(100*float64(e.DoubtfulBytes)/float64(max(e.Bytes, 1)), 100)))
}

// Poor reports whether the error is so large that objects may be attributed to the wrong root.
func (e Estimate) Poor() bool {
	const tolerablePercent = 10
	return e.ErrorPercent() > tolerablePercent
}

func (e Estimate) attributes() []model.Attribute {
	attributes := []model.Attribute{model.Int("jvm.heap.error_percent", e.ErrorPercent())}
	if e.UsedBytes > 0 {
		attributes = append(attributes, model.Int("jvm.heap.coverage_percent", e.CoveragePercent()))
	}
	if e.UnusableBytes > 0 {
		attributes = append(attributes, model.Int("jvm.heap.unusable_bytes", e.UnusableBytes))
	}
	return attributes
}
