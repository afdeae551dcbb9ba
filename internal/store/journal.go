package store

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/eventline"
	"github.com/jvmtap/jvmtap/internal/store/foldername"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// JournalSpan is the time whose events share a file.
const JournalSpan = time.Hour

const (
	maxLineBytes = 4 << 20
	// readBytes is how much of a journal is read at a time.
	readBytes = 64 << 10
)

// Hour returns the time whose entries a journal has.
func (f File) Hour() index.Range {
	return index.Range{From: index.At(f.Start), To: index.At(f.Start.Add(JournalSpan))}
}

// Add keeps the reports' readings, log records and spans. A failure in one service's folder does not affect the others.
func (d *Dir) Add(reports ...model.Report) error {
	reports = slices.DeleteFunc(slices.Clone(reports), func(r model.Report) bool { return len(r.Readings)+len(r.Logs)+len(r.Spans) == 0 })
	if len(reports) == 0 {
		return nil
	}
	return d.appendMade(func(root *os.Root) map[string][]byte {
		return d.writer.lines(reports, func(path string) int64 { return sizeIn(root, path) })
	})
}

// sizeIn returns a file's length, or 0 if it is missing.
func sizeIn(root *os.Root, path string) int64 {
	info, err := root.Lstat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Append adds events to their services' timelines.
func (d *Dir) Append(events []Event) error {
	lines := map[string][]byte{}
	for _, e := range events {
		path := journalPath(e.Service, journalLayout, e.At)
		lines[path] = appendEvent(lines[path], e)
	}
	return d.appendLines(lines)
}

func journalPath(service, layout string, at time.Time) string {
	return filepath.Join(foldername.Of(service), timelineFolder, at.UTC().Format(layout))
}

// appendLines adds text to the files at some paths.
func (d *Dir) appendLines(lines map[string][]byte) error {
	if len(lines) == 0 {
		return nil
	}
	return d.appendMade(func(*os.Root) map[string][]byte { return lines })
}

// appendMade is appendLines for text that depends on what the files hold.
func (d *Dir) appendMade(makeLines func(*os.Root) map[string][]byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	root, err := d.open()
	if err != nil {
		return err
	}
	defer root.Close()
	lines := makeLines(root)
	var first error
	for _, path := range slices.Sorted(maps.Keys(lines)) {
		first = cmp.Or(first, writeFailure(filepath.Dir(path), d.appendTo(root, path, lines[path])))
	}
	return first
}

func (d *Dir) appendTo(root *os.Root, path string, text []byte) error {
	file, err := createIn(root, path, os.O_APPEND|syscall.O_NONBLOCK)
	if err != nil {
		return err
	}
	written, err := file.Write(text)
	d.written.Add(int64(written))
	return errors.Join(err, file.Close())
}

func appendEvent(to []byte, e Event) []byte {
	return eventline.Append(to, eventline.Line{At: e.At, Kind: string(e.Kind), JVM: e.JVMID, Value: e.Value, Text: e.Text})
}

func eventOf(service string, line *eventline.Line) Event {
	return Event{Service: service, JVMID: line.JVM, Kind: EventKind(line.Kind), At: line.At, Value: line.Value, Text: line.Text}
}

// Events visits those of a journal file, in the order in which they arrived.
func (f File) Events(visit func(Event)) error {
	if f.IsMetrics() {
		return f.metricEvents(visit)
	}
	var parser eventline.Parser
	return f.eachLine(func(text []byte) {
		if line := parser.Parse(text); line != nil {
			visit(eventOf(f.Service, line))
		}
	})
}

// eachLine visits a journal's lines. Each is valid until the next.
func (f File) eachLine(visit func([]byte)) error {
	file, err := f.open()
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, readBytes), maxLineBytes)
	for lines.Scan() {
		visit(bytes.TrimRight(lines.Bytes(), "\x00")) // A power cut can leave zeros.
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("reading %q: %w", f.Path, err)
	}
	return nil
}
