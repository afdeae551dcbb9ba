package check

import (
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Shown is the most threads, sites or causes that a finding lists.
const Shown = 3

// Ratio divides two amounts. It is 0 if the whole is.
func Ratio[N ~int | ~int64 | ~float64](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Percent writes a share with two digits.
func Percent(share float64) string {
	if share < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Duration converts a length of time in the store's unit.
func Duration(length index.Millis) time.Duration { return time.Duration(length) * time.Millisecond }

// Span writes a length of time with two or three digits.
func Span(length time.Duration) string {
	switch {
	case length >= time.Hour:
		return fmt.Sprintf("%dh%02dm", int(length.Hours()), int(length.Minutes())%60)
	case length >= 2*time.Minute:
		return fmt.Sprintf("%dm%02ds", int(length.Minutes()), int(length.Seconds())%60)
	case length >= time.Second:
		return fmt.Sprintf("%.1fs", length.Seconds())
	case length >= 10*time.Millisecond, length == 0:
		return fmt.Sprintf("%dms", length.Milliseconds())
	default:
		return fmt.Sprintf("%.1fms", 1000*length.Seconds())
	}
}

// Clock writes a time of day, in UTC as the flags --from and --to take it.
func Clock(moment time.Time) string { return moment.UTC().Format("15:04:05 UTC") }

// Period writes a range as two times of day.
func Period(r index.Range) string {
	return "from " + r.From.Time().Format(time.TimeOnly) + " to " + Clock(r.To.Time())
}

// Counted writes a number with a noun, such as "2 threads".
func Counted[N ~int | ~int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Average writes a mean number of threads or cores.
func Average(count float64) string {
	if count < 0.995 {
		return fmt.Sprintf("%.2f", count)
	}
	return fmt.Sprintf("%.1f", count)
}

// Quoted writes the name of a thread or a pool.
func Quoted(name string) string { return `"` + name + `"` }

// Attribute returns the attribute with a key, or the zero value.
func Attribute(attributes []model.Attribute, key string) model.Attribute {
	for _, attribute := range attributes {
		if attribute.Key == key {
			return attribute
		}
	}
	return model.Attribute{}
}

// AtPrinted describes where an event's code.stacktrace is, as a phrase to follow a thread's name. It may be empty.
func AtPrinted(attributes []model.Attribute) string {
	if call := frames.BlamedInText(Attribute(attributes, "code.stacktrace").Text); call != "" {
		return " at " + call
	}
	return ""
}
