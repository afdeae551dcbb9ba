package discovery

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Matcher matches a JVM if all of its set fields do.
type Matcher struct {
	PID                       model.PID
	ServiceName, Main, Cgroup *regexp.Regexp
	// User matches the user's name or the numeric uid.
	User *regexp.Regexp
}

// Filter chooses JVMs. An empty Include takes all, and Exclude wins.
// When every Include entry has a PID, no other process is read.
type Filter struct {
	Include, Exclude []Matcher
}

func (m Matcher) matches(p *Process) bool {
	accepts := func(pattern *regexp.Regexp, text string) bool { return pattern == nil || pattern.MatchString(text) }
	return (m.PID == 0 || m.PID == p.Resource.PID) &&
		accepts(m.ServiceName, p.Resource.ServiceName) && accepts(m.Main, p.Main) && accepts(m.Cgroup, p.Cgroup) &&
		(accepts(m.User, p.User) || accepts(m.User, strconv.FormatUint(uint64(p.UID), 10)))
}

func (f Filter) matches(p *Process) bool {
	matches := func(m Matcher) bool { return m.matches(p) }
	return (len(f.Include) == 0 || slices.ContainsFunc(f.Include, matches)) && !slices.ContainsFunc(f.Exclude, matches)
}

// mayMatchOnceNamed reports whether a process could match for some service name and main class.
func (f Filter) mayMatchOnceNamed(p *Process) bool {
	mayMatch := func(m Matcher) bool {
		m.ServiceName, m.Main = nil, nil
		return m.matches(p)
	}
	mustMatch := func(m Matcher) bool { return m.ServiceName == nil && m.Main == nil && m.matches(p) }
	return (len(f.Include) == 0 || slices.ContainsFunc(f.Include, mayMatch)) && !slices.ContainsFunc(f.Exclude, mustMatch)
}

// names reports whether an Include entry has this PID.
func (f Filter) names(pid model.PID) bool {
	return slices.ContainsFunc(f.Include, func(m Matcher) bool { return m.PID == pid })
}

func (f Filter) onlyPIDs() bool { return len(f.Include) > 0 && !f.names(0) }

// mayMatch is false if the PID alone rules a process out.
func (f Filter) mayMatch(pid model.PID) bool {
	return (!f.onlyPIDs() || f.names(pid)) && !slices.Contains(f.Exclude, Matcher{PID: pid})
}

// candidates returns the processes that a scan must examine, in order.
func (f Filter) candidates() ([]model.PID, error) {
	var pids []model.PID
	if f.onlyPIDs() {
		for _, m := range f.Include {
			pids = append(pids, m.PID)
		}
	} else {
		procs, err := procfs.AllProcs()
		if err != nil {
			return nil, fmt.Errorf("listing processes: %w", err)
		}
		for _, proc := range procs {
			pids = append(pids, model.PID(proc.PID))
		}
	}
	slices.Sort(pids)
	return slices.DeleteFunc(slices.Compact(pids), func(pid model.PID) bool { return !f.mayMatch(pid) }), nil
}
