// Package histogram presents heap scans in the columns of jmap -histo.
package histogram

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Table is one scan, or the change between two.
type Table struct {
	// Content is "estimate" if the heap was traversed or read during a GC, "live" if no garbage was counted, and else "occupied".
	Content  string    `json:"content"`
	Estimate *Estimate `json:"estimate,omitempty"`
	Warning  string    `json:"warning,omitempty"`
	// mixed is set for the change between a walk and a traversal.
	mixed bool
	// Growth says that the figures are differences.
	Growth bool `json:"growth"`
	// EdenBytes and SkippedBytes are what the last scan did not count.
	EdenBytes    int64 `json:"eden_bytes"`
	SkippedBytes int64 `json:"skipped_bytes"`
	Total        Row   `json:"total"`
	Classes      []Row `json:"classes"`
}

// Row is one class, named as by Class.getName.
type Row struct {
	Class     string `json:"class,omitempty"`
	Instances int64  `json:"instances"`
	Bytes     int64  `json:"bytes"`
}

// Of tabulates a scan.
func Of(scan heap.Result) *Table {
	t := &Table{Content: scan.Content(), Estimate: EstimateOf(scan), Warning: scan.Warning(), EdenBytes: scan.EdenBytes, SkippedBytes: scan.SkippedBytes, Classes: []Row{}}
	for _, class := range scan.JVMClasses {
		t.Classes = append(t.Classes, Row{class.Class, class.Objects, class.Bytes})
		t.Total.Instances += class.Objects
		t.Total.Bytes += class.Bytes
	}
	return t
}

// Growth lists the classes that changed, the fastest growing first. Classes of the same name are merged.
func Growth(before, after heap.Result) *Table {
	changes := map[string]model.ClassUsage{}
	for sign, scan := range map[int64]heap.Result{-1: before, 1: after} {
		for _, class := range scan.JVMClasses {
			change := changes[class.Class]
			changes[class.Class] = model.ClassUsage{Class: class.Class, Objects: change.Objects + sign*class.Objects, Bytes: change.Bytes + sign*class.Bytes}
		}
	}
	after.JVMClasses, after.Live = nil, before.Live && after.Live
	for _, change := range changes {
		if change.Objects != 0 || change.Bytes != 0 {
			after.JVMClasses = append(after.JVMClasses, change)
		}
	}
	slices.SortFunc(after.JVMClasses, func(a, b model.ClassUsage) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Class, b.Class))
	})
	after.DuringGC, after.CutShort = before.DuringGC || after.DuringGC, before.CutShort || after.CutShort
	t := Of(after)
	t.Growth, t.mixed = true, (before.Estimate == nil) != (after.Estimate == nil)
	t.Estimate = EstimateOf(before, after)
	if t.Estimate != nil {
		t.Content = heap.Estimated
	}
	return t
}

// Limit keeps the first classes, or all if count is 0. The total stays that of all.
func (t *Table) Limit(count int) {
	if count > 0 && count < len(t.Classes) {
		t.Classes = t.Classes[:count]
	}
}

// Caveat returns a sentence that says what the result includes and omits.
func (t *Table) Caveat() string {
	parts := []string{"these objects may include garbage"}
	if t.Content == "live" {
		parts[0] = "these objects were live at the last full GC"
	}
	if t.Estimate != nil {
		parts[0] = t.Estimate.String()
	}
	if t.Warning != "" {
		parts = append(parts, t.Warning)
	}
	if t.mixed {
		parts = append(parts, "the other scan counted garbage too, so try again with --reachable")
	}
	if t.EdenBytes > 0 {
		parts = append(parts, terminal.Bytes(t.EdenBytes)+" of newer objects, in eden, are not counted")
	}
	if t.SkippedBytes > 0 {
		parts = append(parts, terminal.Bytes(t.SkippedBytes)+" could not be read")
	}
	return strings.Join(parts, "; ")
}

// WriteText writes the columns of jmap -histo.
func (t *Table) WriteText(w io.Writer) error {
	out, figures := bufio.NewWriter(w), "%13d  %13d"
	if t.Growth {
		figures = "%+13d  %+13d"
	}
	fmt.Fprintf(out, " num     #instances         #bytes  class name\n%s\n", strings.Repeat("-", 46))
	for i, row := range t.Classes {
		fmt.Fprintf(out, "%4d: "+figures+"  %s\n", i+1, row.Instances, row.Bytes, terminal.Safe(row.Class))
	}
	fmt.Fprintf(out, "Total "+figures+"\n", t.Total.Instances, t.Total.Bytes)
	return out.Flush()
}
