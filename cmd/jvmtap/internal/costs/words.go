// Package costs prints the costs of endpoints, comparisons of them, and slow requests.
package costs

import (
	"fmt"
	"io"
	"time"

	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// unknown is the cell of what was not observed.
const unknown = "-"

var measureNames = map[query.Measure]string{
	query.CPUTime: "CPU time", query.Allocated: "allocation", query.IOTime: "I/O and sleep", query.Waiting: "waiting",
}

// Period writes a range in words.
func Period(r index.Range) string {
	const layout = "2006-01-02T15:04:05"
	return "from " + r.From.Time().Format(layout) + " to " + r.To.Time().Format(layout) + " UTC"
}

// duration writes nanoseconds with two or three digits.
func duration[T ~int64 | ~float64](nanoseconds T) string {
	value, unit := float64(nanoseconds), time.Microsecond
	name := "µs"
	switch size := max(value, -value); {
	case size == 0:
		return "0"
	case size >= float64(time.Second):
		unit, name = time.Second, "s"
	case size >= float64(time.Millisecond):
		unit, name = time.Millisecond, "ms"
	}
	return number(value/float64(unit)) + name
}

func number(value float64) string {
	if max(value, -value) < 99.95 {
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.0f", value)
}

func amount(measure query.Measure, value float64) string {
	if measure == query.Allocated {
		return terminal.Bytes(int64(value))
	}
	return duration(value)
}

// page writes lines and tables, and keeps the first error.
type page struct {
	w   io.Writer
	err error
}

func (p *page) line(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.w, terminal.Safe(fmt.Sprintf(format, args...)))
	}
}

// table writes a heading and up to limit rows, between empty lines.
func (p *page) table(rows [][]string, limit int) {
	p.line("")
	if p.err == nil {
		p.err = terminal.WriteTable(p.w, rows[:min(len(rows), limit+1)])
	}
	if more := len(rows) - 1 - limit; more > 0 {
		p.line("and %d more; raise --limit", more)
	}
	p.line("")
}

func (p *page) notes(notes []string) {
	for _, note := range notes {
		p.line("%s", note)
	}
}
