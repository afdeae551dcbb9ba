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
func searchIn(p *pprof.Flat, text string) func(*pprof.FlatSample) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" {
		return func(*pprof.FlatSample) bool { return true }
	}
	found := make([]bool, len(p.Location))
	for place, location := range p.Location {
		found[place] = slices.ContainsFunc(appendFrames(nil, location), func(f Frame) bool { return strings.Contains(strings.ToLower(f.Name), text) })
	}
	return func(s *pprof.FlatSample) bool {
		return slices.ContainsFunc(s.Stack, func(place pprof.Place) bool { return found[place] })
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
