// Package terminal prints for people and for scripts. Whatever a JVM supplies passes through Safe or
// WriteJSON, so that it cannot move the cursor, forge a line or reorder the text around it.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

func drivesTerminal(r rune) bool {
	return r < ' ' || r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text string, unsafe func(rune) bool) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unsafe(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// Safe writes each control character as Java source would, such as \u001b.
func Safe(text string) string { return escape(text, drivesTerminal) }

// WriteJSON writes a value on one line. It also escapes the control characters that JSON allows.
func WriteJSON(w io.Writer, value any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, escape(encoded.String(), func(r rune) bool { return r != '\n' && drivesTerminal(r) }))
	return err
}

// Bytes writes a size as java's options do, such as 512K or 1.5G.
func Bytes(size int64) string {
	value, unit := float64(size), 0
	for ; value >= 1000 && unit < 4; unit++ {
		value /= 1024
	}
	if unit > 0 && value < 9.95 {
		return fmt.Sprintf("%.1f%c", value, "BKMGT"[unit])
	}
	return fmt.Sprintf("%.0f%c", value, "BKMGT"[unit])
}

// KeepEnd shortens a text to a number of characters by cutting its start, since the end of a Java name says most.
func KeepEnd(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width || width < 1 {
		return text
	}
	return "…" + string(runes[len(runes)-width+1:])
}

// WriteTable aligns rows of cells, which it makes safe.
func WriteTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Safe(cell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// Age writes a time span in its two largest units, such as 3d4h or 5m12s.
func Age(age time.Duration) string {
	const hour, day = 60 * 60, 24 * 60 * 60
	switch seconds := int64(max(age, 0).Seconds()); {
	case seconds >= day:
		return fmt.Sprintf("%dd%dh", seconds/day, seconds%day/hour)
	case seconds >= hour:
		return fmt.Sprintf("%dh%dm", seconds/hour, seconds%hour/60)
	default:
		return (time.Duration(seconds) * time.Second).String()
	}
}
