package check

import (
	"cmp"
	"slices"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/marker"
)

const (
	// minSiteShare is the least share for which a site is listed, after the first.
	minSiteShare = 0.05
	// MaxUnmarked is the share of a site's value that may come from guessed frames before the site is marked, as in top.
	MaxUnmarked = 0.1
	guessedNote = "an [approximate] frame is a guess among the methods that were inlined there"
)

// Sites returns the heaviest few groups of samples with one class and one method.
func (s Samples) Sites() []Group {
	sites, total := s.By(func(sample *Sample) string {
		return sample.Class + " " + cmp.Or(sample.Site.Method(), sample.outsideJava())
	}), s.Total()
	for i, site := range sites {
		if i == Shown || i > 0 && site.Total() < minSiteShare*total {
			return sites[:i]
		}
	}
	return sites
}

// outsideJava names the place of a sample without a Java frame.
func (s *Sample) outsideJava() string {
	if failure := s.Stack.Failure(); s.Row == "" && failure != marker.None {
		return failure.Name()
	}
	return cmp.Or(s.Row, frames.Call{}.String())
}

// IsGuess reports whether enough of the samples' sites are guessed that they must be marked.
func (s Samples) IsGuess() bool {
	return s.Where(func(sample *Sample) bool { return sample.Site.Guessed }).Total() > MaxUnmarked*s.Total()
}

// Place returns the heaviest line among the sites of some samples, of which there must be one.
func (s Samples) Place() string {
	line := s.Top(func(sample *Sample) string {
		if sample.Site.Function == nil {
			return sample.outsideJava()
		}
		return sample.Site.Line.String()
	})
	if s.IsGuess() {
		return line.Key + " " + marker.Approximate.Name()
	}
	return line.Key
}

// Describe adds a line to a finding for each of the heaviest sites: its share, class, line and threads.
func (s Samples) Describe(finding *Finding) {
	for _, site := range s.Sites() {
		text := site.Place()
		if class := site.Samples[0].Class; class != "" {
			text = class + " at " + text
		}
		row, method := site.Top(func(sample *Sample) string { return sample.Row }), site.Samples[0].Site.Method()
		if row.Key != "" && method != "" && row.Key != method && 2*row.Total() > site.Total() {
			text += ", mostly in " + row.Key
		}
		if named := site.Where(func(sample *Sample) bool { return sample.Thread.Name != "" }); len(named) > 0 {
			text += ", on " + named.Threads()
		}
		finding.Evidence = append(finding.Evidence, Percent(Ratio(site.Total(), s.Total()))+" "+text)
		if site.IsGuess() && !slices.Contains(finding.Estimates, guessedNote) {
			finding.Estimates = append(finding.Estimates, guessedNote)
		}
	}
}
