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
	micros, text, atOK := cutNumber(text)
	kindText, text := cutField(text)
	jvmText, text := cutField(text)
	value, text, valueOK := cutNumber(text)
	kind, jvm, unquoted := p.kinds.read(kindText, verbatim), p.jvms.read(jvmText, model.ParseJVMID), p.texts.read(text, unquote)
	if !atOK || !valueOK || !jvm.valid || !unquoted.valid {
		return nil
	}
	p.line = Line{At: time.UnixMicro(micros).UTC(), Kind: kind.value, JVM: jvm.value, Value: value, Text: unquoted.value}
	return &p.line
}

func cutField(text []byte) (field, rest []byte) {
	if end := bytes.IndexByte(text, '\t'); end >= 0 {
		return text[:end], text[end+1:]
	}
	return text, nil
}

// cutNumber reads the first field. It leaves to strconv only what has a sign or might overflow.
func cutNumber(text []byte) (number int64, rest []byte, ok bool) {
	const safeDigits = 18
	for i, b := range text {
		if b == '\t' && i > 0 {
			return number, text[i+1:], true
		}
		if b < '0' || b > '9' || i == safeDigits {
			break
		}
		number = 10*number + int64(b-'0')
	}
	field, rest := cutField(text)
	number, err := strconv.ParseInt(string(field), 10, 64)
	return number, rest, err == nil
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
