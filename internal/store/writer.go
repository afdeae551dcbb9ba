package store

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/foldername"
	"github.com/jvmtap/jvmtap/internal/store/readings"
)

// maxMetricsFiles is how many JVMs' metrics are continued. Past it, a reading may have to repeat all of its series.
const maxMetricsFiles = 4096

// inProfiles starts the names of the metrics that only add up what stored profiles hold.
var inProfiles = []string{"jvm.endpoint.", "jvm.heap.class."}

// journalWriter turns reports into the lines of journals, for a Dir and a Memory alike. Its zero value is ready.
type journalWriter struct {
	metrics *bounded.Cache[string, *metricsFile]
	// aged is when the files that were no longer written were last forgotten.
	aged time.Time
}

// metricsFile is what is needed to continue a file.
type metricsFile struct {
	encoder readings.Encoder
	size    int64
}

// lines returns the text to append to each path. size returns a file's length now.
func (w *journalWriter) lines(reports []model.Report, size func(path string) int64) map[string][]byte {
	lines := map[string][]byte{}
	for _, report := range reports {
		service, jvm, pauses := report.Resource.ServiceName, report.Resource.JVMID(), model.Pauses(report.Spans)
		for _, reading := range report.Readings {
			path := filepath.Join(foldername.Of(service), timelineFolder, metricsName(jvm, reading.Time))
			lines[path] = w.appendReading(lines[path], path, size(path), report.Resource, reading)
		}
		for _, e := range timelineEvents(report.Logs, pauses) {
			path := journalPath(service, journalLayout, e.At)
			e.JVMID = jvm
			lines[path] = appendEvent(lines[path], e)
		}
		for _, r := range slices.Concat(logRecords(report.Logs), pauseRecords(pauses), spanRecords(report.Spans, pauses)) {
			path := journalPath(service, recordsLayout, r.At)
			r.JVMID = jvm
			lines[path] = appendRecord(lines[path], r)
		}
	}
	return lines
}

// appendReading continues the file only if it is as this writer left it. A write may have failed, and the file may have
// been deleted, or written by another process.
func (w *journalWriter) appendReading(to []byte, path string, size int64, resource model.Resource, reading model.Reading) []byte {
	if w.metrics == nil {
		w.metrics = bounded.New[string, *metricsFile](maxMetricsFiles)
	}
	if time.Since(w.aged) > JournalSpan/4 {
		w.metrics.Age()
		w.aged = time.Now()
	}
	file, known := w.metrics.Get(path)
	if !known || file.size != size+int64(len(to)) {
		file = &metricsFile{}
		w.metrics.Put(path, file)
	}
	reading.Points = slices.DeleteFunc(slices.Clone(reading.Points), func(p model.Point) bool {
		return slices.ContainsFunc(inProfiles, func(prefix string) bool { return strings.HasPrefix(p.Name, prefix) })
	})
	to = file.encoder.Append(to, resource, reading)
	file.size = size + int64(len(to))
	return to
}
