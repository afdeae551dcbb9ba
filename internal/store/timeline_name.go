package store

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// timelineFolder holds a service's roll-ups and journals. It is hidden, and no name in it ends in .pb.gz, so that no
// pattern that people use for their profiles adds a roll-up to its own parts.
const timelineFolder = ".timeline"

// The names of the journals: of one JVM's metrics, of whole log records and spans, of the timeline's events, of counts of
// requests, of the slowest requests, and of profiles without samples.
const (
	metricsLayout = "metrics-20060102T15Z"
	recordsLayout = "records-20060102T15Z.tsv"
	journalLayout = "events-20060102T15Z.tsv"
	countsLayout  = "requests-20060102T15Z.jsonl"
	slowestLayout = "slowest-20060102T15Z.jsonl"
	emptiesLayout = "empty-20060102T15Z.tsv"
)

var rollupPattern = regexp.MustCompile(`^(\w+)-(\d{8}T\d{6}\.\d{3}Z)-(\d{1,6})m-([0-9a-f]{16})(\.v3)?\.pprof$`)

// rollupName says what a roll-up holds: these files of a type, which start in a window.
type rollupName struct {
	profileType   model.ProfileType
	start, window index.Millis
	files         fingerprint
	// format2 marks a roll-up whose index does not say which time was observed. It is read until it is replaced.
	format2 bool
}

func (n rollupName) span() index.Range { return index.Range{From: n.start, To: n.start + n.window} }

func (n rollupName) String() string {
	version := ".v3"
	if n.format2 {
		version = ""
	}
	return fmt.Sprintf("%s-%s-%dm-%016x%s.pprof", n.profileType, n.start.Time().Format(timeLayout), n.window/minute, uint64(n.files), version)
}

func parseRollupName(base string) (rollupName, bool) {
	match := rollupPattern.FindStringSubmatch(base)
	if match == nil {
		return rollupName{}, false
	}
	start, err := time.Parse(timeLayout, match[2])
	// The pattern has checked both.
	minutes, _ := strconv.Atoi(match[3])
	files, _ := strconv.ParseUint(match[4], 16, 64)
	return rollupName{model.ProfileType(match[1]), index.At(start), index.Millis(minutes) * minute, fingerprint(files), match[5] == ""}, err == nil
}

func metricsName(jvm model.JVMID, at time.Time) string {
	return at.UTC().Format(metricsLayout) + "-" + jvm.Key() + ".tsv"
}

var metricsPattern = regexp.MustCompile(`^(metrics-\w+)-([0-9a-f.]+)\.tsv$`)

// parseJournalName returns the layout that a name has, or nothing. The name holds the start of its hour, and for
// metrics the JVM.
func parseJournalName(base string) (layout string, name Name) {
	for _, layout := range []string{journalLayout, recordsLayout, countsLayout, slowestLayout, emptiesLayout} {
		if start, err := time.Parse(layout, base); err == nil {
			return layout, Name{Start: start}
		}
	}
	if match := metricsPattern.FindStringSubmatch(base); match != nil {
		start, err := time.Parse(metricsLayout, match[1])
		if jvm, ok := model.ParseJVMID(match[2]); ok && err == nil {
			return metricsLayout, Name{JVMID: jvm, Start: start}
		}
	}
	return "", Name{}
}

func isTimelineName(base string) bool {
	_, ok := parseTimelineEntry(base)
	return ok
}
