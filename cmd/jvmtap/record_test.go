package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

// planOf parses the flags of record, as for a running JVM.
func planOf(t *testing.T, args string) (recordPlan, error) {
	t.Setenv("SUDO_UID", "")
	var f recordFlags
	command := f.command()
	require.NoError(t, command.ParseFlags(strings.Fields(args)))
	return f.plan(command.Flags().Changed)
}

func TestTheOutputChoosesTheFormatAndItsProfiles(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("folder.jfr", 0o700))
	for args, want := range map[string]struct {
		format   string
		profiles []string
	}{
		"":                          {"pprof", pprofFormat.defaults},
		"-o x.JFR":                  {"jfr", jfrFormat.defaults},
		"-o folder.jfr":             {"pprof", pprofFormat.defaults},
		"-o x.html":                 {"html", htmlFormat.defaults},
		"-o x.html --format pprof":  {"pprof", pprofFormat.defaults},
		"-o x.html -p wall,cpu,cpu": {"html", []string{"cpu", "wall"}},
	} {
		plan, err := planOf(t, args)
		require.NoError(t, err, args)
		assert.Equal(t, want.format, plan.format.name, args)
		assert.ElementsMatch(t, want.profiles, plan.to.profiles, args)
	}
}

func TestFlagsBecomeEngineOptions(t *testing.T) {
	plan, err := planOf(t, "-p cpu,alloc --frequency 7 --budget 3")
	require.NoError(t, err)
	assert.Equal(t, 7, plan.options.CPUFrequency)
	assert.Equal(t, 0.03, plan.options.ProbeBudget)
	assert.True(t, plan.options.Alloc && plan.options.Timestamps)
	assert.False(t, plan.options.Lock || plan.options.Spans || plan.options.ExactInlining)
}

func TestFlagsThatDoNotGoTogetherAreRefusedWithARemedy(t *testing.T) {
	for args, remedy := range map[string]string{
		"--format svg": "choose from pprof", "-p heap": "no profile", "-o x.jfr -p native": "use --format pprof", "-p pauses": "use --format jfr",
		"--format collapsed -p cpu,alloc": "choose one", "-o x.jfr --span-links": "leave out --span-links", "--budget 101": "give 0 to 100",
		"--threshold 1ms": "choose --format jfr", "--idle": "add it to --profile", "-o x.jfr --idle": "leave out --idle",
	} {
		_, err := planOf(t, args)
		assert.ErrorContains(t, err, remedy, args)
		assert.Equal(t, exitUsage, codeOf(err), args)
	}
}

func TestEveryFormatWritesAPrivateRecordingOnlyWhenItIsSaved(t *testing.T) {
	now := time.Now()
	method := model.Synthetic(model.C2, "Shop.sell")
	report := model.Report{Resource: model.Resource{PID: 7, ServiceName: "shop"}, Profiles: []model.Profile{{
		Type: model.CPU, Start: now, Duration: time.Second, Period: time.Millisecond,
		Samples: []model.Sample{{Stack: model.Stack{method}, Count: 1, Value: 1e6, Times: []time.Time{now}}},
	}}}
	for name, content := range map[string]string{"pprof": "written by jvmtap", "collapsed": "Shop.sell 1\n", "jfr": "sell", "html": "data-packed"} {
		path := filepath.Join(t.TempDir(), "out")
		plan, err := planOf(t, "-p cpu --format "+name+" -o "+path)
		require.NoError(t, err)
		if name != "pprof" {
			require.NoError(t, os.WriteFile(path, []byte("earlier"), 0o644))
		}
		out, err := plan.to.open(plan.format)
		require.NoError(t, err)
		out.Add(report)
		if name != "pprof" {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, "earlier", string(data), name)
		}
		paths, err := out.Save()
		require.NoError(t, err)
		require.Len(t, paths, 1)
		data, err := os.ReadFile(paths[0])
		require.NoError(t, err)
		assert.Contains(t, string(data), content, name)
		info, err := os.Stat(paths[0])
		require.NoError(t, err)
		assert.EqualValues(t, 0o600, info.Mode(), name)
	}
}

func TestOnlyWhatWasAskedForIsRecorded(t *testing.T) {
	idle, socket := model.Sample{Wait: model.WaitLabels{Cause: model.CauseIdle}}, model.Sample{Wait: model.WaitLabels{Cause: model.CauseSocket}}
	report := model.Report{Profiles: []model.Profile{{Type: model.CPU}, {Type: model.OffCPU, Samples: []model.Sample{idle, socket}}}}
	f := recordFlags{profiles: []string{"off_cpu", "lock_owner"}}
	assert.Equal(t, []model.Profile{{Type: model.OffCPU, Samples: []model.Sample{socket}}}, f.selected(report).Profiles)
	f.idle = true
	assert.Equal(t, []model.Sample{idle, socket}, f.selected(report).Profiles[0].Samples)
}

func TestOneEndpointIsRecordedUnderItsName(t *testing.T) {
	path, stack := filepath.Join(t.TempDir(), "out"), model.Stack{model.Synthetic(model.C2, "Shop.sell")}
	report := model.Report{Profiles: []model.Profile{{Type: model.Alloc, Samples: []model.Sample{
		{Stack: stack, Endpoint: "a", Value: 1}, {Stack: stack, Endpoint: "b", Value: 2}, {Stack: stack, Value: 4},
	}}}}
	for only, want := range map[string]string{"": "Shop.sell 4\n[a];Shop.sell 1\n[b];Shop.sell 2\n", "b": "[b];Shop.sell 2\n"} {
		plan, err := planOf(t, "-p alloc --format collapsed --endpoints -o "+path)
		require.NoError(t, err)
		assert.True(t, plan.options.Endpoints)
		out, err := plan.to.open(plan.format)
		require.NoError(t, err)
		out.Add((&endpointFlags{only: only}).filter(report))
		_, err = out.Save()
		require.NoError(t, err)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
}
