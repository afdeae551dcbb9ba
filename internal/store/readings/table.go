package readings

import (
	"bytes"
	"hash/crc32"
	"iter"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// These bound what a damaged or foreign file can take. An hour at one reading a second is far below them.
const (
	maxColumns = 50_000
	maxEntries = 4 << 20
)

// Table is a decoded text: a row for each reading, and a column for each series.
type Table struct {
	Resource model.Resource
	Times    []index.Millis
	Columns  []*Column
	// Lost counts the lines that were left out because an earlier one is damaged. A line that is merely torn spoils none,
	// since its writer then starts afresh.
	Lost int

	entries int
}

// Column is one series, for as long as it kept its start and stayed exact or estimated.
type Column struct {
	Name string
	// Attributes lack model.EstimatedKey, which sets Estimated instead.
	Attributes map[string]string
	Estimated  bool
	// Since is a counter's start, or 0 if that is not known.
	Counter bool
	Since   index.Millis

	changes []change
}

// change is the value from a row on, or NaN for none.
type change struct {
	row   int
	value float64
}

// Size estimates the table's memory, in bytes.
func (t *Table) Size() int { return 24*t.entries + 600*len(t.Columns) }

// Values yields the rows in which a column has a value, with that value.
func (t *Table) Values(c *Column) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for i, change := range c.changes {
			end := len(t.Times)
			if i+1 < len(c.changes) {
				end = min(end, c.changes[i+1].row)
			}
			for row := change.row; row < end && !math.IsNaN(change.value); row++ {
				if !yield(row, change.value) {
					return
				}
			}
		}
	}
}

// Decoder builds a table from lines.
type Decoder struct {
	Table
	// Names chooses the metrics, and takes all if it is empty.
	Names []string

	// whole means that no line is missing since the last start.
	whole    bool
	checksum uint32
	at       index.Millis
	// numbered has nil for a series that is not wanted. defined has every column, over all starts.
	numbered, ending []*Column
	defined          map[string]*Column
}

// Line takes the next line, without its newline.
func (d *Decoder) Line(line []byte) {
	if len(line) == 0 {
		return
	}
	resource, starts := bytes.CutPrefix(line, []byte("@"))
	if starts {
		d.whole, d.checksum, d.at = true, 0, 0
		d.ending, d.numbered = append(d.ending, d.numbered...), nil
	}
	end := max(bytes.LastIndexByte(line, '\t'), 0)
	d.checksum = crc32.Update(d.checksum, crc32.IEEETable, line[:end])
	stated, err := strconv.ParseUint(string(line[end+1:]), 16, 32)
	if !d.whole {
		d.Lost++
		return
	}
	d.whole = end > 0 && err == nil && uint32(stated) == d.checksum && d.entries < maxEntries
	switch {
	case !d.whole:
	case starts:
		d.Resource = decodeResource(string(resource[:end-1]))
	default:
		d.reading(line[:end])
	}
}

func (d *Decoder) reading(line []byte) {
	elapsed, fields, _ := bytes.Cut(line, []byte("\t"))
	millis, _ := strconv.ParseInt(string(elapsed), 10, 64) // The checksum vouches for the numbers.
	d.at += index.Millis(millis)
	if len(d.Times) == 0 || d.at != d.Times[len(d.Times)-1] {
		d.Times, d.entries = append(d.Times, d.at), d.entries+1
	}
	for _, column := range d.ending {
		d.set(column, math.NaN())
	}
	d.ending = nil
	for field := range bytes.SplitSeq(fields, []byte("\t")) {
		if definition, defines := bytes.CutPrefix(field, []byte("+")); defines {
			d.numbered, d.entries = append(d.numbered, d.column(string(definition))), d.entries+1
			continue
		}
		series, text, _ := bytes.Cut(field, []byte("="))
		number, err := strconv.Atoi(string(series))
		if err != nil || number < 0 || number >= len(d.numbered) || d.numbered[number] == nil {
			continue
		}
		value := math.NaN()
		if parsed, err := strconv.ParseFloat(string(text), 64); err == nil && !math.IsInf(parsed, 0) {
			value = parsed
		}
		d.set(d.numbered[number], value)
	}
}

func (d *Decoder) set(column *Column, value float64) {
	if column != nil {
		column.changes, d.entries = append(column.changes, change{len(d.Times) - 1, value}), d.entries+1
	}
}

// column returns the column of a definition, or nil if it is not wanted.
func (d *Decoder) column(definition string) *Column {
	if column := d.defined[definition]; column != nil {
		return column
	}
	series, since, counter := strings.Cut(definition, "#")
	escaped, attributes, _ := strings.Cut(series, "?")
	name, err := url.QueryUnescape(escaped)
	if err != nil || len(d.Names) > 0 && !slices.Contains(d.Names, name) || len(d.Columns) == maxColumns {
		return nil
	}
	millis, _ := strconv.ParseInt(since, 10, 64) // A gauge has none.
	column := &Column{Name: name, Attributes: decodeAttributes(attributes), Counter: counter, Since: index.Millis(millis)}
	column.Estimated = column.Attributes[model.EstimatedKey] == "true"
	delete(column.Attributes, model.EstimatedKey)
	if d.defined == nil {
		d.defined = map[string]*Column{}
	}
	d.defined[definition], d.Columns = column, append(d.Columns, column)
	return column
}

func decodeAttributes(text string) map[string]string {
	values, _ := url.ParseQuery(text) // It returns those that it could decode.
	attributes := make(map[string]string, len(values))
	for key := range values {
		attributes[key] = values.Get(key)
	}
	return attributes
}

func decodeResource(text string) model.Resource {
	var attributes []model.Attribute
	values := decodeAttributes(text)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		attributes = append(attributes, model.Text(key, values[key]))
	}
	return model.ResourceOf(attributes)
}
