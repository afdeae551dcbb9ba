package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
)

// JournalSpan is the time whose events share a file.
const JournalSpan = time.Hour

const maxKnownTexts = 4096

// Append adds events to their services' journals.
func (d *Dir) Append(events []convert.Event) error {
	lines := map[string][]byte{}
	for _, e := range events {
		path := filepath.Join(folderOf(e.Service), timelineFolder, journalName(e.At))
		lines[path] = appendEvent(lines[path], e)
	}
	if len(lines) == 0 {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	root, err := d.open()
	if err != nil {
		return err
	}
	defer root.Close()
	for path, text := range lines {
		if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		file, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o644)
		if err != nil {
			return err
		}
		written, err := file.Write(text)
		d.written.Add(int64(written))
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// appendEvent starts a line rather than ends one, and ends it in a quote. So a write that was cut short spoils only its last event.
func appendEvent(to []byte, e convert.Event) []byte {
	return fmt.Appendf(to, "\n%d\t%s\t%d\t%d\t%q", e.At.UnixMicro(), e.Kind, e.PID, e.Value, e.Text)
}

// eventParser remembers the texts that it has unquoted. That is most of its work, and pauses repeat theirs.
type eventParser map[string]string

func (p eventParser) unquote(quoted string) (text string, err error) {
	text, known := p[quoted]
	if !known {
		if text, err = strconv.Unquote(quoted); err == nil && len(p) < maxKnownTexts {
			p[quoted] = text
		}
	}
	return text, err
}

func (p eventParser) parse(line string) (e convert.Event, ok bool) {
	var fields [4]string
	for i := range fields {
		fields[i], line, _ = strings.Cut(line, "\t")
	}
	micros, atErr := strconv.ParseInt(fields[0], 10, 64)
	pid, pidErr := strconv.ParseInt(fields[2], 10, 64)
	value, valueErr := strconv.ParseInt(fields[3], 10, 64)
	text, textErr := p.unquote(line)
	e = convert.Event{At: time.UnixMicro(micros).UTC(), Kind: convert.EventKind(fields[1]), PID: pid, Value: value, Text: text}
	return e, atErr == nil && pidErr == nil && valueErr == nil && textErr == nil
}

// Events visits those of a journal file, in the order in which they arrived.
func (f File) Events(visit func(convert.Event)) error {
	file, err := f.open()
	if err != nil {
		return err
	}
	defer file.Close()
	lines, parser := bufio.NewScanner(file), eventParser{}
	for lines.Scan() {
		// A power cut can leave zeros.
		if e, ok := parser.parse(string(bytes.TrimRight(lines.Bytes(), "\x00"))); ok {
			e.Service = f.Service
			visit(e)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("reading %q: %w", f.Path, err)
	}
	return nil
}
