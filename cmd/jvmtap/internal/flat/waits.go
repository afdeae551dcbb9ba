package flat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Waiting is the time that threads spent off the CPU and were not idle. Its values are average numbers of waiting
// threads.
type Waiting struct {
	ByCause map[model.WaitCause]float64 `json:"threads_by_cause"`
	Sites   []WaitSite                  `json:"sites"`
}

// WaitSite is a method's waits for one thing.
type WaitSite struct {
	waitSite
	Threads float64 `json:"threads"`
	// Share is in percent of all the waiting.
	Share float64 `json:"percent"`
}

type waitSite struct {
	Cause model.WaitCause `json:"cause"`
	// Method is the innermost that is not the JDK's, or a name in brackets for a stack without Java frames.
	Method string `json:"method"`
	// Subject is the peer, the folder, or the class of the lock or park blocker.
	Subject string `json:"waits_for,omitempty"`
}

func waitsOf(profile model.Profile) map[waitSite]time.Duration {
	waits := map[waitSite]time.Duration{}
	for _, sample := range profile.Samples {
		if sample.Wait.Cause == model.CauseIdle {
			continue
		}
		site := waitSite{Cause: sample.Wait.Cause, Method: model.Caller(sample.Stack.Methods()), Subject: sample.Wait.Subject()}
		if len(sample.Stack) > 0 {
			site.Method = cmp.Or(site.Method, frames.NameOf(sample.Stack[len(sample.Stack)-1]))
			if sample.Stack[0].Kind == model.Class {
				site.Subject = frames.NameOf(sample.Stack[0])
			}
		}
		waits[site] += time.Duration(sample.Value)
	}
	return waits
}

func (p *Profile) setWaiting(intervals []*interval) {
	if p.Seconds <= 0 || !slices.ContainsFunc(intervals, func(v *interval) bool { return v.waits != nil }) {
		return
	}
	var total time.Duration
	sites := map[waitSite]time.Duration{}
	for _, v := range intervals {
		for site, waited := range v.waits {
			sites[site] += waited
			total += waited
		}
	}
	p.Waiting = &Waiting{ByCause: map[model.WaitCause]float64{}, Sites: []WaitSite{}}
	for site, waited := range sites {
		threads := waited.Seconds() / p.Seconds
		p.Waiting.ByCause[site.Cause] += threads
		p.Waiting.Sites = append(p.Waiting.Sites, WaitSite{site, threads, 100 * float64(waited) / float64(max(total, 1))})
	}
	slices.SortFunc(p.Waiting.Sites, func(a, b WaitSite) int {
		return cmp.Or(cmp.Compare(b.Threads, a.Threads), cmp.Compare(a.Method, b.Method), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Subject, b.Subject))
	})
}

const (
	waitColumns    = "%6s %7s  %-16s  %s"
	waitNameColumn = 34
	// otherWaitLines are the totals, the heading and the space above them.
	otherWaitLines = 3
)

func (w *Waiting) lines(width int) []terminal.Line {
	var totals []string
	heaviestFirst := func(a, b model.WaitCause) int {
		return cmp.Or(cmp.Compare(w.ByCause[b], w.ByCause[a]), cmp.Compare(a, b))
	}
	for _, cause := range slices.SortedFunc(maps.Keys(w.ByCause), heaviestFirst) {
		totals = append(totals, fmt.Sprintf("%s %.2f", cause, w.ByCause[cause]))
	}
	lines := []terminal.Line{
		{}, {Text: "Threads waiting, on average: " + cmp.Or(strings.Join(totals, ", "), "none")},
		{Text: fmt.Sprintf(waitColumns, "WAIT%", "THREADS", "CAUSE", "METHOD"), Heading: true},
	}
	for _, site := range w.Sites {
		where := site.Method
		if site.Subject != "" {
			// A screen has no room for a class's package.
			subject := site.Subject
			if len(where)+len(subject)+len(" on ") > width-waitNameColumn && (site.Cause == model.CauseLock || site.Cause == model.CauseWait) {
				subject = subject[strings.LastIndexByte(subject, '.')+1:]
			}
			where += " on " + subject
		}
		lines = append(lines, terminal.Line{
			Text: fmt.Sprintf(waitColumns, fmt.Sprintf("%.1f", site.Share), fmt.Sprintf("%.2f", site.Threads), site.Cause, terminal.Safe(where)),
		})
	}
	return lines
}
