package flat

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Profile is a flat profile. CPU figures are in percent of one core.
type Profile struct {
	PID     model.PID `json:"pid"`
	Service string    `json:"service"`
	JDK     string    `json:"jdk"`
	Seconds float64   `json:"seconds"`
	Samples int64     `json:"samples"`
	CPU     float64   `json:"cpu_percent"`
	Methods []Method  `json:"methods"`
	Threads []Thread  `json:"threads"`
	// Waiting is nil unless waits were observed.
	Waiting *Waiting `json:"waiting,omitempty"`
	// Endpoints is empty unless they were asked for.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// EndpointsGuessed says that some samples have the endpoint of their trace.
	EndpointsGuessed bool `json:"endpoints_guessed,omitempty"`
}

// Method is a Java method with all its overloads, or a row in brackets for time outside any.
type Method struct {
	Name string `json:"name"`
	// Self and Total are in percent of all samples.
	Self  float64 `json:"self_percent"`
	Total float64 `json:"total_percent"`
	// These are the parts of Self and Total in which the method is a guess among inlined ones.
	ApproximateSelf  float64 `json:"approximate_self_percent"`
	ApproximateTotal float64 `json:"approximate_total_percent"`
	// These split the method's self samples by kind of code.
	Interpreted int64 `json:"interpreted"`
	Compiled    int64 `json:"compiled"`
	Native      int64 `json:"native"`
}

// Thread is a thread that ran or allocated.
type Thread struct {
	Name string         `json:"name"`
	ID   model.ThreadID `json:"nid"`
	CPU  float64        `json:"cpu_percent"`
	// Allocation is nil where it is unknown, as for the JVM's own threads.
	Allocation *int64 `json:"allocated_bytes_per_second,omitempty"`
}

func (p *Profile) setMethods(methods map[string]*ticks, order Order) {
	share := func(count int64) float64 { return 100 * float64(count) / float64(max(p.Samples, 1)) }
	for name, row := range methods {
		p.Methods = append(p.Methods, Method{
			Name: name, Self: share(row.self[frames.Interpreted] + row.self[frames.Compiled] + row.self[frames.Native] + row.self[frames.Generated]), Total: share(row.total),
			ApproximateSelf: share(row.guessedSelf), ApproximateTotal: share(row.total - row.knownTotal),
			Interpreted: row.self[frames.Interpreted], Compiled: row.self[frames.Compiled], Native: row.self[frames.Native],
		})
	}
	slices.SortFunc(p.Methods, func(a, b Method) int {
		first, second := cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total)
		if order == ByTotal {
			first, second = second, first
		}
		return cmp.Or(first, second, cmp.Compare(a.Name, b.Name))
	})
}

func (p *Profile) setThreads(threads map[model.ThreadID]*usage) {
	for id, used := range threads {
		if used.cpu == 0 && used.allocated == 0 || p.Seconds <= 0 {
			continue
		}
		thread := Thread{Name: used.name, ID: id, CPU: 100 * used.cpu.Seconds() / p.Seconds}
		if used.measured > 0 {
			thread.Allocation = new(int64(float64(used.allocated) / used.measured.Seconds()))
		}
		p.Threads, p.CPU = append(p.Threads, thread), p.CPU+thread.CPU
	}
	slices.SortFunc(p.Threads, func(a, b Thread) int {
		return cmp.Or(cmp.Compare(b.CPU, a.CPU), cmp.Compare(threads[b.ID].allocated, threads[a.ID].allocated), cmp.Compare(a.ID, b.ID))
	})
}

// Limit keeps the first methods, waits and threads.
func (p *Profile) Limit(methods, waits, threads int) {
	if p.Waiting != nil {
		p.Waiting.Sites = p.Waiting.Sites[:min(len(p.Waiting.Sites), waits)]
	}
	p.Methods, p.Threads = p.Methods[:min(len(p.Methods), methods)], p.Threads[:min(len(p.Threads), threads)]
}

const (
	methodColumns = "%6s %6s %6s %6s %6s  %s"
	nameColumn    = 36
	threadColumns = "%6s %9s %10s  %s"
	// otherLines are the summary, two headings and the space above each.
	otherLines = 5
	// maxUnmarked is the share of a value that may come from guessed frames before it is marked with "~".
	maxUnmarked = 0.1
)

// Lines lays the profile out, with names cut to fit a width.
func (p *Profile) Lines(width int) []terminal.Line {
	percent := func(share float64) string { return fmt.Sprintf("%.1f", share) }
	legend := ""
	marked := func(share, approximate float64) string {
		if approximate <= share*maxUnmarked {
			return percent(share)
		}
		legend = "~ is partly a guess among inlined methods; --exact helps only code that is compiled afterwards"
		return "~" + percent(share)
	}
	count := func(ticks int64) string {
		if ticks == 0 {
			return "."
		}
		return fmt.Sprint(ticks)
	}
	summary := fmt.Sprintf("PID %d  CPU %.0f%%  %d samples in %.0fs  JDK %s  %s", p.PID, p.CPU, p.Samples, p.Seconds, p.JDK, p.Service)
	if p.PID == 0 {
		summary = "Sampling..."
	}
	lines := []terminal.Line{
		{Text: terminal.Safe(summary)}, {},
		{Text: fmt.Sprintf(methodColumns, "SELF%", "TOTAL%", "INTERP", "COMP", "NATIVE", "METHOD"), Heading: true},
	}
	for _, m := range p.Methods {
		name := terminal.KeepEnd(terminal.Safe(m.Name), width-nameColumn)
		lines = append(lines, terminal.Line{
			Text: fmt.Sprintf(methodColumns, marked(m.Self, m.ApproximateSelf), marked(m.Total, m.ApproximateTotal),
				count(m.Interpreted), count(m.Compiled), count(m.Native), name),
		})
	}
	lines[1].Text = legend
	lines = append(lines, p.endpointLines()...)
	if p.Waiting != nil {
		lines = append(lines, p.Waiting.lines(width)...)
	}
	lines = append(lines, terminal.Line{}, terminal.Line{Text: fmt.Sprintf(threadColumns, "CPU%", "ALLOC/s", "NID", "THREAD"), Heading: true})
	for _, t := range p.Threads {
		allocation := "-"
		if t.Allocation != nil {
			allocation = terminal.Bytes(*t.Allocation)
		}
		lines = append(lines, terminal.Line{Text: fmt.Sprintf(threadColumns, percent(t.CPU), allocation, fmt.Sprint(t.ID), terminal.Safe(t.Name))})
	}
	return lines
}

// Fit is Lines for a screen, which it fills. Endpoints get a quarter of the rows at most, threads a third of the rest,
// and waits half of what is then left.
func (p *Profile) Fit(width, height int) []terminal.Line {
	p.LimitEndpoints(max(height-otherLines, 0) / 4)
	rows := max(height-otherLines-len(p.endpointLines()), 0)
	if p.Waiting != nil {
		rows = max(rows-otherWaitLines, 0)
	}
	threads, waits := min(len(p.Threads), rows/3), 0
	if p.Waiting != nil {
		waits = min(len(p.Waiting.Sites), (rows-threads)/2)
	}
	p.Limit(rows-threads-waits, waits, threads)
	lines := p.Lines(width)
	return append(lines, make([]terminal.Line, max(height-len(lines), 0))...)
}
