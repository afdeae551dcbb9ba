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
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// field is far above those of profile.proto.
	field    protowire.Number = 4041
	maxBytes                  = 16 << 20
	// maxTicks keeps an index within maxBytes.
	maxTicks = 1 << 20
	// longest is the most time that one file may cover.
	longest = Millis(366 * 24 * time.Hour / time.Millisecond)
)

// ErrNone means that a file starts with no index, as do those of format 1 and of other programs.
var ErrNone = errors.New("no index")

var tag = protowire.AppendTag(nil, field, protowire.BytesType)

// Index is about a profile's main column.
type Index struct {
	Range
	Unit string `json:"unit"`
	// Host is that of a file of one JVM.
	Host string `json:"host,omitempty"`
	// Observed has the times for which the totals stand. Files of format 2 lack it.
	Observed []Observation `json:"observed,omitempty"`
	// Ticks are the samples whose times are known, and Series has the rest.
	Ticks  Ticks    `json:"ticks,omitzero"`
	Series []Series `json:"series,omitempty"`
	Bursts []Burst  `json:"bursts,omitempty"`

	// Step is the finest time that a roll-up of samples with times tells apart, and otherwise 0.
	Step Millis `json:"step,omitempty"`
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
}

// Ticks has one entry in each list for each time that a sample was taken, in the order of time.
type Ticks struct {
	model.JVMID
	// Weight is what one tick stands for.
	Weight int64 `json:"weight"`
	// Samples are places in the profile. Offsets count from the index's start.
	Samples []int32  `json:"samples"`
	Offsets []Millis `json:"offsets"`
}

// Series is one JVM's amounts.
type Series struct {
	model.JVMID
	Grid
}

// Of makes the index of one JVM's profile that starts at the given time.
func Of(p pprof.Profile, start time.Time) Index {
	column := pprof.MainColumn(p.Pprof)
	end := At(start.Add(time.Duration(p.Pprof.DurationNanos) + time.Millisecond - 1))
	x := Index{Range: Range{At(start), min(max(end, At(start)+1), At(start)+longest)}, Unit: p.Pprof.SampleType[column].Unit}
	x.Host = pprof.Attribute(p.Pprof, model.HostKey)
	x.Observed = []Observation{{p.JVMID, x.Range, pprof.SampledShare(p.Pprof) < 1}}
	x.addTicks(p, column)
	if rest := pprof.Total(p.Pprof) - x.Ticks.Weight*int64(len(x.Ticks.Samples)); rest != 0 {
		x.Series, x.Untimed = []Series{{p.JVMID, Grid{x.From, x.Length(), []float64{float64(rest)}}}}, true
	}
	x.Bursts = findBursts(p.Pprof, x)
	return x
}

// addTicks takes a sample's times only if they explain its whole value, and lie in the interval.
func (x *Index) addTicks(p pprof.Profile, column int) {
	type tick struct {
		sample int32
		at     Millis
	}
	var ticks []tick
	var weight int64
	for i, sample := range p.Pprof.Sample {
		times := p.Times[sample]
		if len(times) == 0 || len(ticks)+len(times) > maxTicks {
			continue
		}
		each := cmp.Or(weight, sample.Value[column]/int64(len(times)))
		if each*int64(len(times)) != sample.Value[column] || slices.ContainsFunc(times, func(t time.Time) bool { return At(t) < x.From || At(t) > x.To }) {
			continue
		}
		weight = each
		for _, t := range times {
			ticks = append(ticks, tick{int32(i), min(At(t), x.To-1)})
		}
	}
	slices.SortStableFunc(ticks, func(a, b tick) int { return cmp.Compare(a.at, b.at) })
	for _, t := range ticks {
		x.Ticks = Ticks{p.JVMID, weight, append(x.Ticks.Samples, t.sample), append(x.Ticks.Offsets, t.at-x.From)}
	}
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
	size := 200 + 12*len(x.Ticks.Samples) + 200*len(x.Bursts) + 56*len(x.Observed)
	for _, series := range x.Series {
		size += 48 + 8*len(series.Cells)
	}
	return size
}

// Timed reports whether any sample's time went into the index.
func (x Index) Timed() bool { return len(x.Ticks.Samples) > 0 || x.Step > 0 }

// Amounts visits all of the profile's total, each part with its JVM and its time.
func (x Index) Amounts(visit func(jvm model.JVMID, when Range, amount float64)) {
	for _, offset := range x.Ticks.Offsets {
		visit(x.Ticks.JVMID, Instant(x.From+offset), float64(x.Ticks.Weight))
	}
	for _, series := range x.Series {
		for i, amount := range series.Cells {
			if amount != 0 {
				visit(series.JVMID, series.cell(Millis(i)), amount)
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
		err = json.NewDecoder(io.LimitReader(r, int64(min(size, maxBytes)))).Decode(&x)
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
		!slices.ContainsFunc(x.Ticks.Offsets, func(offset Millis) bool { return offset < 0 || offset >= x.Length() }) &&
		!slices.ContainsFunc(x.Series, func(s Series) bool {
			return s.Step <= 0 || s.Step > longest || s.Start <= x.From-s.Step || s.Start >= x.To
		})
}
