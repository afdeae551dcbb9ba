package triage

import (
	"fmt"
	"strings"
	"time"
)

// shown is the most threads, sites or causes that a finding lists.
const shown = 3

func ratio(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

func percent(share float64) string {
	if share < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func span(length time.Duration) string {
	switch {
	case length >= time.Second:
		return fmt.Sprintf("%.1fs", length.Seconds())
	case length >= 10*time.Millisecond, length == 0:
		return fmt.Sprintf("%dms", length.Milliseconds())
	default:
		return fmt.Sprintf("%.1fms", 1000*length.Seconds())
	}
}

func clock(moment time.Time) string { return moment.Format("15:04:05.000") }

func counted[N int | int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func quoted(name string) string { return `"` + name + `"` }

// listed quotes the first few names.
func listed(names []string) string {
	var first []string
	for _, name := range names[:min(len(names), shown)] {
		first = append(first, quoted(name))
	}
	if len(names) > shown {
		first = append(first, "and more")
	}
	return strings.Join(first, ", ")
}
