package flat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Endpoint is the requests of one name, or the work outside requests.
type Endpoint struct {
	Name string  `json:"name"`
	CPU  float64 `json:"cpu_percent"`
	// Waiting is the average number of its threads that wait. It is nil unless waits were observed.
	Waiting *float64 `json:"waiting_threads,omitempty"`
}

type endpointTime struct{ cpu, waited time.Duration }

func (v *interval) addEndpoints(profile model.Profile) {
	for _, sample := range profile.Samples {
		if sample.Wait.Cause == model.CauseIdle {
			continue
		}
		spent := entry(v.endpoints, cmp.Or(sample.Endpoint, model.NoEndpoint))
		if profile.Type == model.OffCPU {
			spent.waited += time.Duration(sample.Value)
		} else {
			spent.cpu += time.Duration(sample.Value)
		}
	}
}

// setEndpoints follows setWaiting.
func (p *Profile) setEndpoints(intervals []*interval) {
	if p.Seconds <= 0 {
		return
	}
	sums := map[string]*endpointTime{}
	for _, v := range intervals {
		for name, spent := range v.endpoints {
			sum := entry(sums, name)
			*sum = endpointTime{sum.cpu + spent.cpu, sum.waited + spent.waited}
		}
	}
	for name, sum := range sums {
		row := Endpoint{Name: name, CPU: 100 * sum.cpu.Seconds() / p.Seconds}
		if p.Waiting != nil {
			row.Waiting = new(sum.waited.Seconds() / p.Seconds)
		}
		p.Endpoints = append(p.Endpoints, row)
	}
	slices.SortFunc(p.Endpoints, func(a, b Endpoint) int {
		return cmp.Or(cmp.Compare(b.CPU, a.CPU), cmp.Compare(sums[b.Name].waited, sums[a.Name].waited), cmp.Compare(a.Name, b.Name))
	})
}

// LimitEndpoints keeps the first endpoints.
func (p *Profile) LimitEndpoints(count int) { p.Endpoints = p.Endpoints[:min(len(p.Endpoints), count)] }

func (p *Profile) endpointLines() (lines []terminal.Line) {
	const columns = "%6s %7s  %s"
	if p.EndpointsGuessed {
		lines = append(lines, terminal.Line{Text: "Endpoints are partly a guess: samples in child spans got that of their trace"})
	}
	if len(p.Endpoints) == 0 {
		return lines
	}
	lines = append(lines, terminal.Line{}, terminal.Line{Text: fmt.Sprintf(columns, "CPU%", "WAITING", "ENDPOINT"), Heading: true})
	for _, e := range p.Endpoints {
		waiting := "-"
		if e.Waiting != nil {
			waiting = fmt.Sprintf("%.2f", *e.Waiting)
		}
		lines = append(lines, terminal.Line{Text: fmt.Sprintf(columns, fmt.Sprintf("%.1f", e.CPU), waiting, terminal.Safe(e.Name))})
	}
	return lines
}
