package query

import (
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

var endsInWord = regexp.MustCompile(`[A-Za-z0-9]$`)

// threadPattern compiles a filter of threads. One without a * may be only the first words of a name, as http-nio is of
// http-nio-8080-exec-1, unless it is in double quotes. saved.js has the same rule.
func threadPattern(filter string) (*regexp.Regexp, error) {
	pattern := regexp.QuoteMeta(filter)
	switch {
	case len(filter) > 2 && filter[0] == '"' && filter[len(filter)-1] == '"':
		pattern = pattern[1 : len(pattern)-1]
	case strings.Contains(filter, "*"):
		pattern = strings.ReplaceAll(pattern, `\*`, ".*")
	case endsInWord.MatchString(filter):
		pattern += `([^A-Za-z0-9].*)?`
	default:
		pattern += ".*"
	}
	return regexp.Compile("(?s)^" + pattern + "$")
}

// searchIn returns a test of whether one of a profile's samples has a frame with a text in its name.
func searchIn(p *profile.Profile, text string) func(*profile.Sample) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" {
		return func(*profile.Sample) bool { return true }
	}
	found := map[*profile.Location]bool{}
	for _, location := range p.Location {
		if slices.ContainsFunc(framesOf(location), func(f Frame) bool { return strings.Contains(strings.ToLower(f.Name), text) }) {
			found[location] = true
		}
	}
	return func(s *profile.Sample) bool {
		return len(found) > 0 && slices.ContainsFunc(s.Location, func(location *profile.Location) bool { return found[location] })
	}
}

// countColumn returns the index of the counts that go with a profile's main column, or -1.
func countColumn(p *profile.Profile) int {
	main := pprof.MainColumn(p)
	// Ours follow it. Those of Go's profiles come before it, and the next one is then of another pair.
	for _, column := range []int{main - 1, main + 1} {
		if column >= 0 && column < len(p.SampleType) && p.SampleType[column].Unit == string(model.Count) {
			return column
		}
	}
	return -1
}
