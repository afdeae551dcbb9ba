// Package index says when a profile's samples were taken. A file has its index in front of its pprof message, in a
// field that pprof does not know and skips, so a timeline is drawn without reading any stack.
package index

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/inflate"
)

const (
	// field is the protobuf field number of the index. It is far above those of profile.proto.
	field    protowire.Number = 4041
	maxBytes                  = 16 << 20
	// maxTicks keeps an index within maxBytes.
	maxTicks = 1 << 20
	maxWaits = maxTicks / 2
	// longest is the most time that one file may cover.
	longest = Millis(366 * 24 * time.Hour / time.Millisecond)
)

// ErrNone means that a file starts with no index, as do those of format 1 and of other programs.
var ErrNone = errors.New("no index")

var tag = protowire.AppendTag(nil, field, protowire.BytesType)

// Index is about a profile's main column. Its amounts leave out idle waits.
type Index struct {
	Range
	Unit string `json:"unit"`
	// Host is that of a file of one JVM.
	Host string `json:"host,omitempty"`
	// Observed holds the times that the totals cover. Files of format 2 lack it.
	Observed []Observation `json:"observed,omitempty"`
	// Ticks are the samples whose times are known, and Series has the rest.
	Ticks  Ticks    `json:"ticks,omitzero"`
	Series []Series `json:"series,omitempty"`
	Bursts []Burst  `json:"bursts,omitempty"`
	// Freezes are only in off_cpu.
	Freezes []Freeze `json:"freezes,omitempty"`

	// Step is the finest time that a roll-up of samples with times tells apart, and otherwise 0.
	Step Millis `json:"step,omitempty"`
	// Interval is the length of a roll-up's longest interval.
	Interval Millis `json:"interval,omitempty"`
	// Untimed means that some samples have only the interval in which they were taken.
	Untimed bool `json:"untimed,omitempty"`
	// Thinned means that a roll-up's rare stacks are estimates.
	Thinned bool `json:"thinned,omitempty"`
	// Damaged counts the files that a roll-up had to leave out.
	Damaged int `json:"damaged,omitempty"`
}

// Observation is a time in which a JVM was observed, whether or not it had samples.
type Observation struct {
	model.JVMID
	Range
	// Estimated means that the amounts were scaled up from a probe that was on for only a share of the time.
	Estimated bool `json:"estimated,omitempty"`
	// Version is the service's. Files that were written before it was recorded lack it.
	Version string `json:"version,omitempty"`
}

// Ticks has one entry in each list for each time that a sample was taken, in the order of time.
type Ticks struct {
	model.JVMID
	// Weight is the amount that one tick represents.
	Weight int64 `json:"weight"`
	// Samples are indexes into the profile's samples. Offsets are relative to the index's start.
	Samples []int32  `json:"samples"`
	Offsets []Millis `json:"offsets"`
	// Waits replaces Weight in a profile of waits. Each ends at its offset, and lasted as many nanoseconds as its value.
	Waits []int64 `json:"waits,omitempty"`
	// Causes are indexes into CauseNames. Only off_cpu has them.
	Causes     []int8            `json:"causes,omitempty"`
	CauseNames []model.WaitCause `json:"cause_names,omitempty"`
}

func (t *Ticks) addCause(cause model.WaitCause) {
	if !slices.Contains(t.CauseNames, cause) {
		t.CauseNames = append(t.CauseNames, cause)
	}
	t.Causes = append(t.Causes, int8(slices.Index(t.CauseNames, cause)))
}

func (t *Ticks) cause(i int) model.WaitCause {
	if t.Causes == nil {
		return ""
	}
	return t.CauseNames[t.Causes[i]]
}

// Series is one JVM's amounts, and in off_cpu those of one cause.
type Series struct {
	model.JVMID
	Cause model.WaitCause `json:"cause,omitempty"`
	Grid
}

// causeOf returns the cause under which a sample is indexed. Another producer's own causes count as other, which bounds their number.
func causeOf(profileType model.ProfileType, sample *profile.Sample) model.WaitCause {
	if profileType != model.OffCPU {
		return ""
	}
	if cause := pprof.CauseOf(sample); slices.Contains(model.WaitCauses, cause) {
		return cause
	}
	return model.CauseOther
}

// Of makes the index of one JVM's profile that starts at the given time.
func Of(p pprof.Profile, start time.Time) Index {
	column := pprof.MainColumn(p.Pprof)
	end := At(start.Add(time.Duration(p.Pprof.DurationNanos) + time.Millisecond - 1))
	x := Index{Range: Range{At(start), min(max(end, At(start)+1), At(start)+longest)}, Unit: p.Pprof.SampleType[column].Unit}
	x.Host = pprof.Attribute(p.Pprof, model.HostKey)
	x.Observed = []Observation{{p.JVMID, x.Range, pprof.SampledShare(p.Pprof) < 1, pprof.VersionOf(p.Pprof)}}
	rest := x.addTicks(p, column)
	for _, cause := range slices.Sorted(maps.Keys(rest)) {
		if rest[cause] != 0 {
			x.Series, x.Untimed = append(x.Series, Series{p.JVMID, cause, Grid{x.From, x.Length(), []float64{float64(rest[cause])}}}), true
		}
	}
	x.Bursts = findBursts(p.Pprof, x)
	x.Freezes = findFreezes(&x)
	return x
}

// addTicks takes a sample's times only if they explain its whole value, and lie in the interval. It returns the total
// of the other samples, by cause.
func (x *Index) addTicks(p pprof.Profile, column int) map[model.WaitCause]int64 {
	rest := map[model.WaitCause]int64{}
	type tick struct {
		sample int32
		at     Millis
		wait   int64
	}
	var ticks []tick
	var weight int64
	hasWaits, limit := len(p.Waits) > 0, maxTicks
	if hasWaits {
		limit = maxWaits
	}
	mayBeIdle := p.Type.Info().Waits
	for i, sample := range p.Pprof.Sample {
		if mayBeIdle && pprof.CauseOf(sample) == model.CauseIdle {
			continue
		}
		times, waits, value := p.Times[sample], p.Waits[sample], sample.Value[column]
		each := cmp.Or(weight, value/int64(max(len(times), 1)))
		explained := hasWaits && len(waits) == len(times) || !hasWaits && each*int64(len(times)) == value
		outside := slices.ContainsFunc(times, func(t time.Time) bool { return At(t) < x.From || At(t) > x.To })
		if len(times) == 0 || len(ticks)+len(times) > limit || !explained || outside {
			rest[causeOf(p.Type, sample)] += value
			continue
		}
		weight = each
		for n, t := range times {
			ticks = append(ticks, tick{sample: int32(i), at: min(At(t), x.To-1)})
			if hasWaits {
				ticks[len(ticks)-1].wait = waits[n]
			}
		}
	}
	slices.SortStableFunc(ticks, func(a, b tick) int { return cmp.Compare(a.at, b.at) })
	for _, t := range ticks {
		x.Ticks.JVMID, x.Ticks.Samples, x.Ticks.Offsets = p.JVMID, append(x.Ticks.Samples, t.sample), append(x.Ticks.Offsets, t.at-x.From)
		if hasWaits {
			x.Ticks.Waits = append(x.Ticks.Waits, t.wait)
		} else {
			x.Ticks.Weight = weight
		}
		if cause := causeOf(p.Type, p.Pprof.Sample[t.sample]); cause != "" {
			x.Ticks.addCause(cause)
		}
	}
	return rest
}

// Complete fills in what the index of one interval lacks in format 2: the JVM's instance, and that its time was observed.
func (x *Index) Complete(jvm model.JVMID) {
	if x.Observed != nil {
		return
	}
	x.Observed, x.Ticks.JVMID = []Observation{{JVMID: jvm, Range: x.Range}}, jvm
	for i := range x.Series {
		x.Series[i].JVMID = jvm
	}
	for i := range x.Bursts {
		x.Bursts[i].JVMID = jvm
	}
}

// Size is about the memory that the index takes, in bytes.
func (x Index) Size() int {
	size := 200 + 13*len(x.Ticks.Samples) + 8*len(x.Ticks.Waits) + 200*len(x.Bursts) + 96*(len(x.Observed)+len(x.Freezes))
	for _, series := range x.Series {
		size += 48 + 8*len(series.Cells)
	}
	return size
}

// Timed reports whether any sample's time went into the index.
func (x Index) Timed() bool { return len(x.Ticks.Samples) > 0 || x.Step > 0 }

// LongestInterval returns the finest time that samples without times tell apart.
func (x Index) LongestInterval() Millis { return cmp.Or(x.Interval, x.Length()) }

// Tick returns the time and the amount of one of the Ticks. A wait covers the time before its end, within the interval.
func (x *Index) Tick(i int) (when Range, amount float64) {
	when = Instant(x.From + x.Ticks.Offsets[i])
	if x.Ticks.Waits == nil {
		return when, float64(x.Ticks.Weight)
	}
	length := Millis(time.Duration(x.Ticks.Waits[i]).Milliseconds())
	when.From = max(x.From, min(when.From, when.To-length))
	return when, float64(x.Ticks.Waits[i])
}

// Amounts visits all of the profile's total, each part with its JVM and its time.
func (x Index) Amounts(visit func(jvm model.JVMID, when Range, amount float64)) {
	x.AmountsByCause(func(jvm model.JVMID, _ model.WaitCause, when Range, amount float64) { visit(jvm, when, amount) })
}

// AmountsByCause is like Amounts, and also gives each part's cause. That is empty in any profile but off_cpu.
func (x Index) AmountsByCause(visit func(jvm model.JVMID, cause model.WaitCause, when Range, amount float64)) {
	for i := range x.Ticks.Offsets {
		when, amount := x.Tick(i)
		visit(x.Ticks.JVMID, x.Ticks.cause(i), when, amount)
	}
	for _, series := range x.Series {
		for i, amount := range series.Cells {
			if amount != 0 {
				visit(series.JVMID, series.Cause, series.cell(Millis(i)), amount)
			}
		}
	}
}

// Write writes the index as a field of the pprof message, whose other fields must follow.
func (x Index) Write(w io.Writer) error {
	data, err := json.Marshal(x)
	if err == nil && len(data) > maxBytes {
		err = fmt.Errorf("an index of more than %d MiB", maxBytes>>20)
	}
	if err == nil {
		_, err = w.Write(protowire.AppendBytes(slices.Clip(tag), data))
	}
	return err
}

// Read reads the start of an uncompressed pprof message.
func Read(message io.Reader) (Index, error) {
	var x Index
	r := bufio.NewReader(message)
	if start, _ := r.Peek(len(tag)); !bytes.Equal(start, tag) {
		return x, ErrNone
	}
	_, _ = r.Discard(len(tag)) // They were just seen.
	size, err := binary.ReadUvarint(r)
	if err == nil {
		text := inflate.Borrow()
		defer inflate.Return(text)
		if _, err = text.ReadFrom(io.LimitReader(r, int64(min(size, maxBytes)))); err == nil {
			x, err = unmarshal(text.Bytes())
		}
	}
	if err == nil && !x.valid() {
		err = errors.New("its times are out of order")
	}
	if err != nil {
		return Index{}, fmt.Errorf("its index is damaged: %w", err)
	}
	return x, nil
}

func (x Index) valid() bool {
	const latest = 1 << 50
	return x.From > -latest && x.From < latest && x.To > x.From && x.To <= x.From+longest && len(x.Ticks.Samples) == len(x.Ticks.Offsets) &&
		(x.Ticks.Waits == nil || len(x.Ticks.Waits) == len(x.Ticks.Offsets)) &&
		(x.Ticks.Causes == nil || len(x.Ticks.Causes) == len(x.Ticks.Offsets)) &&
		!slices.ContainsFunc(x.Ticks.Causes, func(cause int8) bool { return cause < 0 || int(cause) >= len(x.Ticks.CauseNames) }) &&
		!slices.ContainsFunc(x.Ticks.Offsets, func(offset Millis) bool { return offset < 0 || offset >= x.Length() }) &&
		!slices.ContainsFunc(x.Series, func(s Series) bool {
			return s.Step <= 0 || s.Step > longest || s.Start <= x.From-s.Step || s.Start >= x.To
		})
}
