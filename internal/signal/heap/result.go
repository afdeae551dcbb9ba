package heap

import (
	"cmp"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Result is a JVM's heap at one moment.
type Result struct {
	// Classes holds the largest first, named as in Java source. Classes of the same name are merged.
	Classes []model.ClassUsage
	// JVMClasses is the same as jmap -histo lists it: named as by Class.getName, and not merged.
	JVMClasses []model.ClassUsage
	// Live is set if the scan followed a full GC that left no garbage. Otherwise garbage is counted too.
	Live bool
	// GC and Cause name the last collection. They are empty if there was none, or with -XX:-UsePerfData.
	GC, Cause string
	// SkippedBytes could not be read as objects. EdenBytes were allocated since the last GC. Neither is in Classes.
	SkippedBytes, EdenBytes int64
	// DuringGC is set for the result of ScanDuringGC, and CutShort for a traversal that the JVM's GCs left no time to finish.
	DuringGC, CutShort bool
	// Estimate is set if the heap was traversed, and not walked. Chains and Graph are there if they were asked for.
	Estimate *Estimate
	Chains   []heapscan.Chain
	Graph    []heapscan.ClassReference
	// Time is the moment described, and Duration how long the counting went on after it.
	Time     time.Time
	Duration time.Duration
}

func newResult(histogram heapscan.Histogram) Result {
	result := Result{
		Live: histogram.Live, GC: histogram.GC, Cause: histogram.Cause, SkippedBytes: histogram.SkippedBytes,
		EdenBytes: histogram.EdenBytes, Time: histogram.Time, Duration: time.Since(histogram.Time),
	}
	places := map[string]int{}
	for _, class := range histogram.Classes {
		result.JVMClasses = append(result.JVMClasses, model.ClassUsage{Class: class.JVMName, Objects: class.Objects, Bytes: class.Bytes})
		place, ok := places[class.Name]
		if !ok {
			place = len(result.Classes)
			places[class.Name] = place
			result.Classes = append(result.Classes, model.ClassUsage{Class: class.Name})
		}
		result.Classes[place].Objects += class.Objects
		result.Classes[place].Bytes += class.Bytes
	}
	slices.SortFunc(result.Classes, largestFirst)
	slices.SortFunc(result.JVMClasses, largestFirst)
	return result
}

func traversalResult(traversal heapscan.Traversal) Result {
	result := newResult(heapscan.Histogram{Classes: traversal.Classes, Time: traversal.Time, GC: traversal.GC, Cause: traversal.Cause})
	result.Estimate, result.Chains, result.Graph = estimateOf(traversal), traversal.Chains, traversal.Graph
	result.CutShort = traversal.CutShort
	return result
}

func largestFirst(a, b model.ClassUsage) int {
	return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Class, b.Class))
}

// Estimated is the Content of a traversal, and of a walk during a GC.
const Estimated = "estimate"

// Content is "live", "occupied" or Estimated.
func (r Result) Content() string {
	switch {
	case r.Estimate != nil, r.DuringGC:
		return Estimated
	case r.Live:
		return "live"
	default:
		return "occupied"
	}
}

// Warning says why the result is less than a scan usually gives, or is empty.
func (r Result) Warning() string {
	switch {
	case r.CutShort:
		return "the JVM's collections left no time to finish, so this is only the part that was reached first"
	case r.DuringGC:
		return "the JVM does little but full GCs, so this was counted during them, and objects that moved may count twice or not at all"
	default:
		return ""
	}
}

func (r Result) attributes() []model.Attribute {
	attributes := []model.Attribute{
		model.Text("jvm.heap.content", r.Content()),
		model.Int("jvm.heap.skipped_bytes", r.SkippedBytes), model.Int("jvm.heap.eden_bytes", r.EdenBytes),
	}
	if r.Estimate != nil {
		attributes = append(attributes, r.Estimate.attributes()...)
	}
	if warning := r.Warning(); warning != "" {
		attributes = append(attributes, model.Text("jvm.heap.warning", warning))
	}
	if r.GC != "" {
		attributes = append(attributes, model.Text("jvm.gc.name", r.GC))
	}
	if r.Cause != "" {
		attributes = append(attributes, model.Text("jvm.gc.cause", r.Cause))
	}
	return attributes
}

// Profile has one sample for each class, with the class as its only frame.
func (r Result) Profile() model.Profile {
	profile := model.Profile{
		Type: model.Heap, Start: r.Time, Duration: r.Duration, Samples: make([]model.Sample, len(r.Classes)), Attributes: r.attributes(),
	}
	for i, class := range r.Classes {
		profile.Samples[i] = model.Sample{Stack: model.Stack{model.Synthetic(model.Class, class.Class)}, Count: class.Objects, Value: class.Bytes}
	}
	return profile
}
