// Package eventline writes and reads the lines of a journal of events: microseconds, kind, JVM, value and quoted text,
// with tabs between them.
package eventline

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const maxRemembered = 4096

// Line is one event.
type Line struct {
	At    time.Time
	Kind  string
	JVM   model.JVMID
	Value int64
	Text  string
}

// Append puts the newline before a line instead of after it, and ends the line with a quote. So a write that was cut
// short damages only its last line.
func Append(to []byte, l Line) []byte {
	return fmt.Appendf(to, "\n%d\t%s\t%s\t%d\t%q", l.At.UnixMicro(), l.Kind, l.JVM.Key(), l.Value, l.Text)
}

// Parser remembers the kinds, JVMs and texts that it has read. A day has half a million lines, which repeat a few of
// those, so most take no allocation. Its zero value is ready.
type Parser struct {
	line         Line
	kinds, texts column[string]
	jvms         column[model.JVMID]
}

// Parse reads a line without its newline, or returns nil if that is damaged. The result is valid until the next call.
func (p *Parser) Parse(text []byte) *Line {
	var fields [4][]byte
	for i := range fields {
		end := bytes.IndexByte(text, '\t')
		if end < 0 {
			return nil
		}
		fields[i], text = text[:end], text[end+1:]
	}
	micros, atErr := strconv.ParseInt(string(fields[0]), 10, 64)
	value, valueErr := strconv.ParseInt(string(fields[3]), 10, 64)
	kind, jvm, unquoted := p.kinds.read(fields[1], verbatim), p.jvms.read(fields[2], model.ParseJVMID), p.texts.read(text, unquote)
	if atErr != nil || valueErr != nil || !jvm.valid || !unquoted.valid {
		return nil
	}
	p.line = Line{At: time.UnixMicro(micros).UTC(), Kind: kind.value, JVM: jvm.value, Value: value, Text: unquoted.value}
	return &p.line
}

func verbatim(text string) (string, bool) { return text, true }

func unquote(quoted string) (string, bool) {
	text, err := strconv.Unquote(quoted)
	return text, err == nil
}

// column remembers the values of one field.
type column[Value string | model.JVMID] struct {
	last  *cell[Value]
	known map[string]*cell[Value]
}

type cell[Value string | model.JVMID] struct {
	text  string
	value Value
	valid bool
}

func (c *column[Value]) read(field []byte, parse func(string) (Value, bool)) *cell[Value] {
	if c.last != nil && c.last.text == string(field) {
		return c.last
	}
	c.last = c.known[string(field)]
	if c.last != nil {
		return c.last
	}
	c.last = &cell[Value]{text: string(field)}
	c.last.value, c.last.valid = parse(c.last.text)
	if c.known == nil {
		c.known = map[string]*cell[Value]{}
	}
	if c.last.valid && len(c.known) < maxRemembered {
		c.known[c.last.text] = c.last
	}
	return c.last
}
