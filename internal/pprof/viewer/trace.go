package viewer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/incident"
	"github.com/jvmtap/jvmtap/internal/pprof/reduce"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

// traceGap is how far a search goes on past the oldest file that has the trace.
const traceGap = 5 * time.Minute

var traceIDPattern = regexp.MustCompile(`^([0-9a-f]{16}){1,2}$`)

// parseTraceID also takes the 64-bit ids that Jaeger and Zipkin show without their leading zeros.
func parseTraceID(text string) (string, error) {
	id := strings.ToLower(strings.TrimSpace(text))
	if id == "" {
		return "", nil
	}
	if !traceIDPattern.MatchString(id) {
		return "", fmt.Errorf("trace_id=%.60q is not a trace id; give all of its 32 hexadecimal digits", text)
	}
	return strings.Repeat("0", 32-len(id)) + id, nil
}

// locate gives a trace's selection the service and the range of its newest samples, and if asked their first type.
// It also returns the files that have them, newest first.
func (c catalog) locate(ctx context.Context, s selection, anyType bool) (_ selection, found []store.File, _ error) {
	files, err := c.newestFiles(s, anyType)
	if err != nil {
		return s, nil, err
	}
	searched, size := 0, 0
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return s, nil, err
		}
		if size > maxMergeBytes || len(found) > 0 && found[len(found)-1].Start.Sub(f.Start) > traceGap {
			break
		}
		if len(found) > 0 && f.Service != found[0].Service {
			continue
		}
		// An id is in the string table only if a sample has it. A damaged file has none.
		data, _ := f.Content()
		if searched, size = searched+1, size+len(data); bytes.Contains(data, []byte(s.TraceID)) {
			found = append(found, f)
		}
	}
	if len(found) == 0 {
		return s, nil, fmt.Errorf("%w among the newest %d have a sample of this trace. A short request may get none, a new one takes a collection "+
			"interval to arrive, and the collector needs span_links: true; for an old one, give from and to", errNoProfiles, searched)
	}
	s.Service = found[0].Service
	s.Type = slices.MinFunc(found, func(a, b store.File) int { return incident.CompareTypes(a.Type, b.Type) }).Type
	s.Range = timeRange{found[len(found)-1].Start.Truncate(time.Second), found[0].Start.Truncate(time.Second).Add(time.Second)}
	return s, found, nil
}

// newestFiles returns the files in which to look for a trace, newest first.
func (c catalog) newestFiles(s selection, anyType bool) (files []store.File, err error) {
	trim := func() {
		slices.SortFunc(files, store.NewestFirst)
		files = files[:min(len(files), maxSearchedFiles)]
	}
	err = c.Each(s.Service, func(f store.File) {
		if anyType {
			s.Type = f.Type
		}
		if !s.matches(f) || s.Snapshot() || !s.Range.contains(f.Start) {
			return
		}
		if files = append(files, f); len(files) == 2*maxSearchedFiles {
			trim()
		}
	})
	trim()
	return files, err
}

// requests is the distinct requests of a view, up to one more than maxRequests.
type requests map[request]bool

type request struct {
	trace         string
	virtualThread int64
}

func (r requests) many() bool { return len(r) > maxRequests }

func (r requests) count(p *profile.Profile) {
	for _, s := range p.Sample {
		if r.many() {
			return
		}
		r[request{cmp.Or(s.Label[convert.TraceLabel]...), cmp.Or(s.NumLabel[reduce.VirtualThreadLabel]...)}] = true
	}
}
