// Package empty is the text in which profiles without samples are stored. They say that a time was observed, and differ from one
// interval to the next in nothing else, so each takes a short line instead of a file. A line is one of:
//
//	@<type>  <JVM>  <pprof message in base64>    defines a profile, without its time
//	<start>  <duration>  <hash of a definition>  is an interval of that profile. Both times are in nanoseconds
//
// Tabs separate the parts, and a newline comes first. A line that is torn matches no hash, so its time counts as not observed.
package empty

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// maxDefinitionBytes is far more than the attributes of a JVM take.
	maxDefinitionBytes = 16 << 10
	// maxDefined is how many definitions a Writer remembers, and maxDefinedBytes the size of those that a Reader does.
	maxDefined      = 1 << 14
	maxDefinedBytes = 64 << 20
)

type hash uint64

func hashOf(definition []byte) hash {
	h := fnv.New64a()
	_, _ = h.Write(definition) // It never fails.
	return hash(h.Sum64())
}

// isPeriodic reports whether a type is one of ours that comes in every interval.
func isPeriodic(t model.ProfileType) bool {
	info := t.Info()
	return info.Unit != "" && !info.Snapshot
}

// Entry is a profile that is ready to be written.
type Entry struct {
	Service    string
	Start      time.Time
	duration   time.Duration
	definition []byte
}

// Encoder makes entries. Its zero value is ready.
type Encoder struct{ message pprof.Writer }

// Entry returns false for a profile that needs a file: one with samples, a snapshot, another program's type, or one that does not fit a line.
func (e *Encoder) Entry(p pprof.Profile) (Entry, bool) {
	in := p.Pprof
	if len(in.Sample) > 0 || !isPeriodic(p.Type) || in.TimeNanos <= 0 || in.DurationNanos <= 0 {
		return Entry{}, false
	}
	message := slices.Concat(e.message.Tables(&profile.Profile{
		SampleType: in.SampleType, DefaultSampleType: in.DefaultSampleType, PeriodType: in.PeriodType, Period: in.Period, Comments: in.Comments,
	})...)
	definition := base64.StdEncoding.AppendEncode(fmt.Appendf(nil, "@%s\t%s\t", p.Type, p.Key()), message)
	return Entry{p.Service, time.Unix(0, in.TimeNanos), time.Duration(in.DurationNanos), definition}, len(definition) <= maxDefinitionBytes
}

// Writer continues one text. Its zero value starts afresh.
type Writer struct {
	defined map[hash]bool
	size    int64
}

// Append adds an entry to the lines that will follow a text of some size. It starts afresh unless that text is as it left it: a write may
// have failed, and the file may have been deleted, or written by another process.
func (w *Writer) Append(to []byte, size int64, e Entry) []byte {
	if w.defined == nil || len(w.defined) == maxDefined || w.size != size+int64(len(to)) {
		w.defined = map[hash]bool{}
	}
	id := hashOf(e.definition)
	if !w.defined[id] {
		w.defined[id] = true
		to = append(append(to, '\n'), e.definition...)
	}
	to = fmt.Appendf(to, "\n%d\t%d\t%x", e.Start.UnixNano(), e.duration.Nanoseconds(), id)
	w.size = size + int64(len(to))
	return to
}

// Definition is what the intervals of one JVM's profile have in common.
type Definition struct {
	Type model.ProfileType
	model.JVMID
	message []byte
	used    bool
}

// Interval is one stored profile.
type Interval struct {
	*Definition
	Start    time.Time
	Duration time.Duration
	// first says that no earlier interval of the text has this definition.
	first bool
}

// Size is about the bytes that keeping an interval takes, beside those before it. It is 0 for nil.
func (i *Interval) Size() int {
	const ownBytes = 100
	switch {
	case i == nil:
		return 0
	case i.first:
		return ownBytes + len(i.message)
	}
	return ownBytes
}

// Message returns the profile as an uncompressed pprof message.
func (i Interval) Message() []byte { return pprof.WithTime(i.message, i.Start, i.Duration) }

// Reader reads one text. Its zero value is at the start.
type Reader struct {
	defined map[hash]*Definition
	bytes   int
}

// Line takes the next line, and returns its interval if it has one.
func (r *Reader) Line(line []byte) (Interval, bool) {
	if bytes.HasPrefix(line, []byte("@")) {
		r.define(line)
		return Interval{}, false
	}
	startText, rest, _ := strings.Cut(string(line), "\t")
	durationText, hashText, _ := strings.Cut(rest, "\t")
	// What is not a number becomes 0.
	start, _ := strconv.ParseInt(startText, 10, 64)
	duration, _ := strconv.ParseInt(durationText, 10, 64)
	id, _ := strconv.ParseUint(hashText, 16, 64)
	definition := r.defined[hash(id)]
	if definition == nil || start <= 0 || duration <= 0 {
		return Interval{}, false
	}
	interval := Interval{definition, time.Unix(0, start).UTC(), time.Duration(duration), !definition.used}
	definition.used = true
	return interval, true
}

func (r *Reader) define(line []byte) {
	id, parts := hashOf(line), strings.SplitN(string(line[1:]), "\t", 3)
	if len(parts) < 3 || r.defined[id] != nil || r.bytes+len(line) > maxDefinedBytes {
		return
	}
	profileType := model.ProfileType(parts[0])
	jvm, isJVM := model.ParseJVMID(parts[1])
	message, err := base64.StdEncoding.DecodeString(parts[2])
	if err != nil || !isJVM || !isPeriodic(profileType) {
		return
	}
	if r.defined == nil {
		r.defined = map[hash]*Definition{}
	}
	r.defined[id], r.bytes = &Definition{Type: profileType, JVMID: jvm, message: message}, r.bytes+len(line)
}

// Since returns a text without the intervals that ended before a time. The result is empty if none is left.
func Since(text []byte, cutoff time.Time) []byte {
	var reader Reader
	var kept []byte
	intervals := 0
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		interval, isInterval := reader.Line(line)
		if len(line) == 0 || isInterval && interval.Start.Add(interval.Duration).Before(cutoff) {
			continue
		}
		if isInterval {
			intervals++
		}
		kept = append(append(kept, '\n'), line...)
	}
	if intervals == 0 {
		return nil
	}
	return kept
}
