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
	"strconv"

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
	present, omitted := map[int]bool{}, 0
	set := func(definition string, value float64) {
		number, defined := e.numbers[definition]
		if !defined {
			number = len(e.values)
			e.numbers[definition], e.values = number, append(e.values, math.NaN())
			line = append(append(line, "\t+"...), definition...)
		}
		if value != e.values[number] {
			line = appendValue(fmt.Appendf(line, "\t%d=", number), value)
		}
		e.values[number], present[number] = value, true
	}
	for _, point := range reading.Points {
		definition := define(point)
		if len(present) == MaxPoints || len(definition) > maxDefinition || math.IsNaN(point.Value) || math.IsInf(point.Value, 0) {
			omitted++
		} else {
			set(definition, point.Value)
		}
	}
	if omitted > 0 {
		set(OmittedName, float64(omitted))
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

func define(point model.Point) string {
	definition := url.QueryEscape(point.Name)
	if len(point.Attributes) > 0 {
		definition += "?" + encodeAttributes(point.Attributes)
	}
	if point.Counter {
		definition += "#" + strconv.FormatInt(max(point.Since.UnixMilli(), 0), 10)
	}
	return definition
}

func encodeAttributes(attributes []model.Attribute) string {
	values := url.Values{}
	for _, a := range attributes {
		values.Set(a.Key, a.ValueText())
	}
	return values.Encode()
}

// encodeResource leaves out the last attributes of a resource that is too large. Those that identify a JVM come first.
func encodeResource(resource model.Resource) string {
	attributes := resource.Attributes()
	for {
		text := encodeAttributes(attributes)
		if len(text) <= maxResource {
			return text
		}
		attributes = attributes[:len(attributes)/2]
	}
}
