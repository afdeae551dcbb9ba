package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// The lengths of time that checks look at.
const (
	// Stretch is the time whose stacks are read at once.
	Stretch index.Millis = 60_000
	// MaxStretch is the time up to which a JVM is read whole.
	MaxStretch = 2 * Stretch
	// Lookback is the time before a range in which to look for a trend, or for a record that is logged now and then.
	Lookback = 60 * Stretch
)

// Source is the data of one service, which all of a diagnosis's subjects share.
type Source struct {
	Service string
	// Reader can also answer for the hour before the range.
	Reader *query.Reader
	// Missing has the reason for each signal that the JVM cannot give, where the recorder knows it.
	Missing map[Signal]error
	// Directory is the folder to name in a command that shows stored profiles, or empty.
	Directory string

	profiles *bounded.Cache[profileKey, *Profile]
}

// Subject is one JVM in a range of time.
type Subject struct {
	*Source
	JVM   model.JVMID
	Range index.Range
	// Observed is the part of Range in which the JVM was observed. Rates divide by its length.
	Observed index.Ranges
	// Resource and Settings are zero if no metrics were stored.
	Resource model.Resource
	Settings model.Settings
	// Running means that the JVM is believed to run now, so that a command can name its PID.
	Running bool
	// Ended is when it was last seen in the whole range of the diagnosis.
	Ended index.Millis
	// Busy means that half a stretch has samples enough, and a whole one would be slow to read.
	Busy bool
	// Began is when the trouble of a stretch began, which may be before Range. It is zero for the start of Range.
	Began index.Millis

	logs   *query.Logs
	pauses *[]query.Pauses
}

// NewSubject returns a subject that has yet to be described.
func (s *Source) NewSubject(jvm model.JVMID, within index.Range) *Subject {
	if s.profiles == nil {
		s.profiles = newProfileCache()
	}
	return &Subject{Source: s, JVM: jvm, Range: within}
}

// ForgetProfiles frees those that have been read.
func (s *Source) ForgetProfiles() { s.profiles.Clear() }

// Query selects the subject's JVM and range, for a question to its Reader.
func (s *Subject) Query() query.Query { return query.Query{Range: s.Range, JVM: s.JVM} }

// Length returns the time for which the JVM was observed.
func (s *Subject) Length() time.Duration { return Duration(s.Observed.Length()) }

// Life returns the time from the first observation in the range to the last.
func (s *Subject) Life() index.Range {
	if len(s.Observed) == 0 {
		return s.Range
	}
	return s.Observed[0].Union(s.Observed[len(s.Observed)-1])
}

// During returns the same JVM in a part of the range.
func (s *Subject) During(within index.Range) *Subject {
	part := *s
	part.Range, part.Observed, part.Began, part.logs, part.pauses = within, nil, 0, nil, nil
	for _, observed := range s.Observed {
		part.Observed = part.Observed.Add(observed.Within(within))
	}
	return &part
}

// Since returns the JVM in a range that starts this much earlier. Observed is not extended.
func (s *Subject) Since(earlier index.Millis) *Subject {
	return s.During(index.Range{From: s.Range.From - earlier, To: s.Range.To})
}

// Stretch returns the time whose stacks are read at once for this JVM.
func (s *Subject) Stretch() index.Millis {
	if s.Busy {
		return Stretch / 2
	}
	return Stretch
}

// IsReadWhole reports whether the JVM was observed so briefly that all of it is one stretch.
func (s *Subject) IsReadWhole() bool { return s.Life().Length() <= 2*s.Stretch() }

// End returns the JVM in its last stretch.
func (s *Subject) End() *Subject {
	life := s.Life()
	if !s.IsReadWhole() {
		life.From = life.To - s.Stretch()
	}
	return s.During(life)
}

// Before returns the JVM in the stretch before the subject's range, or before its trouble began. That may not have been
// observed, and Observed is not filled in: go by the coverage of each answer.
func (s *Subject) Before() *Subject {
	end := s.Range.From
	if s.Began != 0 {
		end = min(end, s.Began)
	}
	return s.During(index.Range{From: end - s.Stretch(), To: end})
}

// Series returns a metric's series for each value of the attributes in by. One that was not observed has none.
func (s *Subject) Series(ctx context.Context, name string, by ...string) ([]query.Series, error) {
	return s.Reader.Series(ctx, s.Query(), name, by...)
}

// Metric returns the sum of a metric's series, or nil if it was not observed.
func (s *Subject) Metric(ctx context.Context, name string) (*query.Series, error) {
	all, err := s.Series(ctx, name)
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], err
}

// Logs returns the log records of one event in the order of time, and their number. Of many, it has the first and the last.
func (s *Subject) Logs(ctx context.Context, name string) (records []query.Log, count int64, err error) {
	if s.logs == nil {
		logs, err := s.Reader.Logs(ctx, s.Query())
		if err != nil {
			return nil, 0, err
		}
		s.logs = &logs
	}
	return slices.DeleteFunc(slices.Clone(s.logs.Records), func(log query.Log) bool { return log.Name != name }), s.logs.Counts[name], nil
}

// Pauses returns the JVM's pauses, which are none if they were not observed. Checks share them, and must not change them.
func (s *Subject) Pauses(ctx context.Context) ([]query.Pauses, error) {
	if s.pauses == nil {
		pauses, err := s.Reader.Pauses(ctx, s.Query())
		if err != nil {
			return nil, err
		}
		s.pauses = &pauses
	}
	return *s.pauses, nil
}

// Look returns a pointer to all of the subject's samples of a type. The caller may add filters.
func (s *Subject) Look(profileType model.ProfileType) *Pointer {
	return &Pointer{Type: profileType, Range: s.Range, JVM: s.JVM}
}

// Command returns the line of a jvmtap command on the JVM, or on its successor if it has gone.
func (s *Subject) Command(name string, arguments ...string) string {
	line := func(jvm string) string {
		return strings.Join(append([]string{"sudo jvmtap", name, jvm}, arguments...), " ")
	}
	if s.Running {
		return line(fmt.Sprint(s.JVM.PID))
	}
	return line(ShellWord(s.Service)) + "  # on a JVM of the service that runs now"
}

// ShowThreads returns the command that shows where the threads wait: a dump, or the stored waits of a JVM that has gone.
func (s *Subject) ShowThreads() string {
	if !s.Running && s.Directory != "" {
		return s.View(model.OffCPU)
	}
	return s.Command("stack")
}

// View returns the command that shows some profiles: the stored ones if there is a folder, or else new ones.
func (s *Subject) View(profiles ...model.ProfileType) string {
	if s.Directory != "" {
		return fmt.Sprintf("jvmtap view %s  # %s, %s", ShellWord(s.Directory), ShellWord(s.Service), Period(s.Life()))
	}
	return s.Record(profiles...)
}

// Record returns the command that records some profiles and shows them.
func (s *Subject) Record(profiles ...model.ProfileType) string {
	names := make([]string, len(profiles))
	for i, profile := range profiles {
		names[i] = string(profile)
	}
	return s.Command("record", "--profile", strings.Join(names, ","), "&& jvmtap view")
}

var plainWord = regexp.MustCompile(`^[\w./][\w./:@+-]*$`)

// ShellWord quotes a text so that a shell takes it for one word, and runs nothing in it.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
