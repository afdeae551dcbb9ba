// Package readings is the text in which one JVM's metrics are stored. A line is one reading, and has only what changed:
//
//	@<resource>  <checksum>                            starts afresh, at time 0 and without series
//	<milliseconds since the last>  <field>...  <checksum>
//
// Tabs separate the parts. A field is one of:
//
//	+<name>?<attributes>          defines the next series, a gauge. Series are numbered from 0
//	+<name>?<attributes>#<since>  defines a counter, which began at a time in milliseconds
//	<series>=<value>              sets a value, which holds until it is set again
//	<series>=                     says that the series is absent
//
// Attributes are encoded like the query of a URL. A checksum is the CRC-32 of all lines from the last @, so a line that is
// torn or lost spoils those after it instead of giving them wrong values.
package readings

import (
	"fmt"
	"hash/crc32"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// MaxPoints is the most series of one reading.
	MaxPoints = 1000
	// OmittedName is the gauge that counts the rest.
	OmittedName = "jvmtap.store.omitted_series"
	// maxDefined is the number of series, present or not, from which an encoder starts afresh.
	maxDefined = 4 * MaxPoints
	// maxDefinition bounds a series's name with its attributes, and maxResource the resource, in bytes.
	maxDefinition = 2048
	maxResource   = 32 << 10
)

// Encoder continues one text. Its zero value starts afresh.
type Encoder struct {
	resource string
	checksum uint32
	at       index.Millis
	numbers  map[string]int
	// values has NaN for a series that is absent.
	values []float64
}

// Append adds a reading to the text.
func (e *Encoder) Append(to []byte, resource model.Resource, reading model.Reading) []byte {
	described := encodeResource(resource)
	if e.numbers == nil || described != e.resource || len(e.values) > maxDefined {
		*e = Encoder{resource: described, numbers: map[string]int{}}
		to = e.appendLine(to, []byte("@"+described))
	}
	at := index.At(reading.Time)
	line := strconv.AppendInt(nil, int64(at-e.at), 10)
	present, omitted := make(map[int]bool, len(reading.Points)), 0
	set := func(definition []byte, value float64) {
		number, defined := e.numbers[string(definition)]
		if !defined {
			number = len(e.values)
			e.numbers[string(definition)], e.values = number, append(e.values, math.NaN())
			line = append(append(line, "\t+"...), definition...)
		}
		if value != e.values[number] {
			line = appendValue(fmt.Appendf(line, "\t%d=", number), value)
		}
		e.values[number], present[number] = value, true
	}
	var definition []byte
	for _, point := range reading.Points {
		definition = appendDefinition(definition[:0], point)
		if len(present) == MaxPoints || len(definition) > maxDefinition || math.IsNaN(point.Value) || math.IsInf(point.Value, 0) {
			omitted++
		} else {
			set(definition, point.Value)
		}
	}
	if omitted > 0 {
		set([]byte(OmittedName), float64(omitted))
	}
	// A processor may have split one reading into several of the same time.
	for number, value := range e.values {
		if at != e.at && !present[number] && !math.IsNaN(value) {
			line, e.values[number] = fmt.Appendf(line, "\t%d=", number), math.NaN()
		}
	}
	e.at = at
	return e.appendLine(to, line)
}

// appendLine puts the newline first, so that a line that was cut short does not run into the next.
func (e *Encoder) appendLine(to, line []byte) []byte {
	e.checksum = crc32.Update(e.checksum, crc32.IEEETable, line)
	return fmt.Appendf(to, "\n%s\t%08x", line, e.checksum)
}

func appendValue(to []byte, value float64) []byte {
	if math.Abs(value) < 1e18 && value == math.Trunc(value) {
		return strconv.AppendInt(to, int64(value), 10)
	}
	return strconv.AppendFloat(to, value, 'g', -1, 64)
}

func appendDefinition(to []byte, point model.Point) []byte {
	to = append(to, url.QueryEscape(point.Name)...)
	if len(point.Attributes) > 0 {
		to = appendAttributes(append(to, '?'), point.Attributes)
	}
	if point.Counter {
		to = strconv.AppendInt(append(to, '#'), max(point.Since.UnixMilli(), 0), 10)
	}
	return to
}

// appendAttributes sorts them, so that their order makes no other series. url.Values would need a map for each point.
func appendAttributes(to []byte, attributes []model.Attribute) []byte {
	byKey := func(a, b model.Attribute) int { return strings.Compare(a.Key, b.Key) }
	if !slices.IsSortedFunc(attributes, byKey) {
		attributes = slices.SortedStableFunc(slices.Values(attributes), byKey)
	}
	for i, a := range attributes {
		if i > 0 {
			to = append(to, '&')
		}
		to = append(append(append(to, url.QueryEscape(a.Key)...), '='), url.QueryEscape(a.ValueText())...)
	}
	return to
}

// encodeResource leaves out the last attributes of a resource that is too large. Those that identify a JVM come first.
func encodeResource(resource model.Resource) string {
	attributes := resource.Attributes()
	for {
		text := appendAttributes(nil, attributes)
		if len(text) <= maxResource {
			return string(text)
		}
		attributes = attributes[:len(attributes)/2]
	}
}
