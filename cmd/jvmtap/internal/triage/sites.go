package triage

import (
	"cmp"
	"fmt"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// minSiteShare is the least share for which a site is listed, after the first.
	minSiteShare = 0.05
	// maxUnmarked is the share of a site's value that may come from guessed frames before the site is marked, as in
	// top.
	maxUnmarked = 0.1
)

// sites sums a profile by the class in its leaf frame and the application method responsible.
type sites struct {
	total int64
	byKey map[string]*site
}

type site struct {
	class, method string
	// guessed and hiding are the parts of value whose frame is guessed, and may hide another.
	value, guessed, hiding int64
	lines, threads         tally
	// rows holds the methods that were running in the CPU samples, which may be deep callees of the site's method.
	rows tally
}

func siteValue(s *site) int64 { return s.value }

func classOf(stack model.Stack) string {
	if len(stack) == 0 || stack[0].Kind != model.Class {
		return ""
	}
	return stack[0].Lines[0].Function.Name
}

// add adds a sample. Only CPU samples come with a row.
func (s *sites) add(sample model.Sample, frames []frame, row string) {
	method := cmp.Or(row, "[no Java frame]")
	if failure := sample.Stack.Failure(); row == "" && failure != marker.None {
		method = failure.Name()
	}
	line, class := method, classOf(sample.Stack)
	f, inJava := blamed(frames)
	if inJava {
		method, line = f.Function.Name, f.String()
	}
	found := entry(&s.byKey, class+" "+method, maxKeys, siteValue)
	found.class, found.method = class, method
	s.total, found.value = s.total+sample.Value, found.value+sample.Value
	if f.guessed {
		found.guessed += sample.Value
	}
	if f.mayHide {
		found.hiding += sample.Value
	}
	found.lines.add(line, sample.Value)
	if sample.Thread.Name != "" {
		found.threads.add(sample.Thread.Name, sample.Value)
	}
	if row != "" {
		found.rows.add(row, sample.Value)
	}
}

func (s *sites) top() (top []*site) {
	for _, key := range heaviest(s.byKey, siteValue) {
		if len(top) == shown || len(top) > 0 && ratio(s.byKey[key].value, s.total) < minSiteShare {
			break
		}
		top = append(top, s.byKey[key])
	}
	return top
}

// describe adds the heaviest sites to a finding.
func (s *sites) describe(finding *Finding) {
	guesses := false
	for _, site := range s.top() {
		guesses = guesses || site.isGuess()
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s %s", percent(ratio(site.value, s.total)), site))
	}
	if guesses {
		finding.Estimates = append(finding.Estimates, "an [approximate] frame is a guess among the methods that were inlined there")
	}
}

func (s *site) isGuess() bool { return ratio(s.guessed, s.value) > maxUnmarked }

// String formats the site with its heaviest line.
func (s *site) String() string {
	text, _ := s.lines.top()
	text = marked(text, s.isGuess())
	if s.class != "" {
		text = s.class + " at " + text
	}
	if row, value := s.rows.top(); row != s.method && 2*value > s.value {
		text += ", mostly in " + row
	}
	if threads := s.threads.names(); len(threads) > 0 {
		text += ", on " + listed(threads)
	}
	return text
}
