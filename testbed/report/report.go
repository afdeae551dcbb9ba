// Package report runs `jvmtap report` for tests, and compares what it says with what is expected.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Report is the command's JSON.
type Report struct{ diagnosis.Result }

// Want is the finding that must come first.
type Want struct {
	Check check.Name
	// Without Alarm it may be one or not, as the machine's load has it.
	Alarm bool
	// Text is a regular expression for the finding and its symptoms, with a line for each title, evidence and estimate.
	Text string
	// Symptoms must be in its chain.
	Symptoms []check.Name
}

func (r Report) String() string {
	var text strings.Builder
	_ = r.WriteText(&text) // A Builder does not fail.
	return text.String()
}

// chain returns a finding and all that it explains.
func chain(f *check.Finding) []*check.Finding {
	all := []*check.Finding{f}
	for _, symptom := range f.Symptoms {
		all = append(all, chain(symptom)...)
	}
	return all
}

func (want Want) matches(f *check.Finding) bool {
	var lines []string
	missing := slices.Clone(want.Symptoms)
	for _, link := range chain(f) {
		lines = slices.Concat(lines, []string{link.Title}, link.Evidence, link.Estimates)
		missing = slices.DeleteFunc(missing, func(name check.Name) bool { return name == link.Check })
	}
	return f.Check == want.Check && (f.Alarm || !want.Alarm) && len(missing) == 0 && regexp.MustCompile("(?s)"+want.Text).MatchString(strings.Join(lines, "\n"))
}

// Has reports whether the finding is anywhere in the report.
func (r Report) Has(want Want) bool {
	return slices.ContainsFunc(r.Findings, func(f *check.Finding) bool { return slices.ContainsFunc(chain(f), want.matches) })
}

// RequireFirst requires that the finding comes first.
func (r Report) RequireFirst(t testing.TB, want Want) {
	t.Helper()
	require.True(t, len(r.Findings) > 0 && want.matches(r.Findings[0]), "%+v is not first in:\n%s", want, r)
	assert.NotEmpty(t, r.Findings[0].Next)
	assert.Equal(t, r.Findings[0].Alarm, r.Verdict == diagnosis.Alarming)
}

func command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	path := filepath.Join(jvmtest.Root(t), "bin/jvmtap")
	if _, err := os.Stat(path); err != nil {
		jvmtest.Missing(t, path)
	}
	cmd := exec.CommandContext(t.Context(), path, append([]string{"report", "--json"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Stored reports on a folder. The error has what the command said, as when nothing is stored yet.
func Stored(t testing.TB, folder, service string, flags ...string) (r Report, err error) {
	t.Helper()
	output, err := command(t, append([]string{service, "--directory", folder}, flags...)...).CombinedOutput()
	if err != nil {
		return r, &exec.Error{Name: string(output), Err: err}
	}
	require.NoError(t, json.Unmarshal(output, &r), "%s", output)
	return r, nil
}

// Moment writes a time for --from or --to.
func Moment(at time.Time) string { return at.Format(time.RFC3339Nano) }

// Watch is a report on a running JVM that is under way.
type Watch struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdout bytes.Buffer
	stderr *bufio.Reader
}

// Start begins a report, and returns once the JVM is being watched.
func Start(t testing.TB, jvm *jvmtest.JVM, duration time.Duration) *Watch {
	t.Helper()
	w := &Watch{t: t, cmd: command(t, strconv.Itoa(jvm.PID), "--duration", duration.String())}
	w.cmd.Stdout = &w.stdout
	stderr, err := w.cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, w.cmd.Start())
	w.stderr = bufio.NewReader(stderr)
	for said := ""; !strings.Contains(said, "watching"); {
		line, err := w.stderr.ReadString('\n')
		said += line
		require.NoError(t, err, said)
	}
	return w
}

// Wait returns the report once its time is over, or the JVM has gone.
func (w *Watch) Wait() (r Report) {
	w.t.Helper()
	said, err := io.ReadAll(w.stderr)
	require.NoError(w.t, err)
	require.NoError(w.t, w.cmd.Wait(), "%s", said)
	require.NoError(w.t, json.Unmarshal(w.stdout.Bytes(), &r), w.stdout.String())
	return r
}

// Interrupt ends the watch as Ctrl-C does, and returns the report.
func (w *Watch) Interrupt() Report {
	w.t.Helper()
	require.NoError(w.t, w.cmd.Process.Signal(os.Interrupt))
	return w.Wait()
}
