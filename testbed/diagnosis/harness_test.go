package diagnosis

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

var full = flag.Bool("full", false, "run every incident on every JDK")

func TestMain(m *testing.M) { collector.Isolate(m) }

var all = slices.Concat(
	waitingIncidents,
	runningIncidents,
	troubleIncidents,
	memoryIncidents,
	setupIncidents,
	deathIncidents,
)

// incident is a program, and what a report on it must say.
type incident struct {
	name    string
	program jvmtest.Program
	// want is the first finding. If it names no check, there must be no alarm.
	want report.Want
	// minJDK is the first version that can run the program, and onlyFull leaves it to -full.
	minJDK   int
	onlyFull bool
	// busy says that the program needs a CPU. Such incidents take turns, or they would starve each other.
	busy bool
	// watch is how long the first live report takes, if not 2 s. Each further one takes twice as long as the last.
	watch time.Duration
	// trend says that the folder needs several of the collector's intervals, even of a busy program.
	trend bool
	// liveOnly is for evidence that the shipped config does not store.
	liveOnly bool
	// setUp may change the program before it starts. What it returns, unless nil, is called once that is ready.
	setUp func(t *testing.T, cpu *jvmtest.Cgroup, program *jvmtest.Program) func(*jvmtest.JVM)
	// during is for trouble that comes once, such as a crash. It causes or awaits that while a live report watches.
	during func(*jvmtest.JVM)
}

func program(main string, args []string, flags []string) jvmtest.Program {
	return jvmtest.Program{Main: main, Args: args, Flags: append([]string{"-Xmx256m"}, flags...)}
}

func incidents(mode string, flags ...string) jvmtest.Program {
	return program("Incidents", []string{mode, "3600"}, flags)
}

func cases(mode string, flags ...string) jvmtest.Program {
	return program("Cases", []string{mode, "3600"}, flags)
}

func troubles(mode string, flags ...string) jvmtest.Program {
	return program("Troubles", []string{mode}, flags)
}

const (
	// weight keeps the machine's other work from starving an incident.
	weight     = 2000
	firstWatch = 2 * time.Second
	lastWatch  = 32 * time.Second
	// quietFor is how much of a program without trouble the folder must have.
	quietFor    = 15 * time.Second
	maxAttempts = 4
	pollEvery   = 2 * time.Second
)

// bench is what all incidents share.
type bench struct {
	folder string
	// cpu is held by the busy incident, and loading while any other JVM or a report starts.
	cpu, loading sync.Mutex
	services     atomic.Int64
	// passed has the runs whose reports on the folder were right.
	passed chan *run
}

func TestIncidents(t *testing.T) {
	jvmtest.RequireRoot(t)
	config, err := os.ReadFile(filepath.Join(jvmtest.Root(t), "deploy/config.yaml"))
	require.NoError(t, err)
	b := &bench{folder: filepath.Join(collector.Start(t, string(config)).Dir, "profiles")}
	if *full {
		jvmtest.Each(t, b.runAll)
	} else {
		b.runAll(t, jvmtest.Default(t))
	}
}

func (b *bench) runAll(t *testing.T, jdk jvmtest.JDK) {
	// With t.Parallel, only as many would run as there are CPUs.
	var running sync.WaitGroup
	b.passed = make(chan *run, len(all))
	for _, c := range all {
		if jdk.Version >= c.minJDK && (*full || !c.onlyFull) {
			running.Go(func() { t.Run(c.name, func(t *testing.T) { b.judge(t, jdk, c) }) })
		}
	}
	running.Wait()
	close(b.passed)
	b.readOffThePage(t)
}

// judge runs an incident anew if a report had too little of it, as on a loaded machine. Once the trouble shows, it must be first.
func (b *bench) judge(t *testing.T, jdk jvmtest.JDK, c incident) {
	for attempt := 1; ; attempt++ {
		r := &run{bench: b, incident: c, t: t, service: fmt.Sprint(c.name, "-", b.services.Add(1))}
		live := r.live(jdk, attempt > 1 || !c.busy || c.trend)
		reports := map[string]report.Report{"live": live}
		if !c.liveOnly {
			reports["stored"] = r.afterExit()
		}
		isShown := c.shownIn(live) && (c.liveOnly || c.shownIn(reports["stored"]))
		isWorthAnother := !isShown && (c.during != nil || attempt == 1 && c.busy && c.shownIn(live)) || isStarved(live) || isStarved(reports["stored"])
		if isWorthAnother && attempt < maxAttempts {
			t.Logf("attempt %d showed too little:\n%s\n%s", attempt, live, reports["stored"])
			continue
		}
		for source, got := range reports {
			t.Logf("%s:\n%s", source, got)
			if c.want.Check == "" {
				require.Zero(t, got.Alarms(), source)
				require.NotEmpty(t, got.Passed, source)
			} else {
				got.RequireFirst(t, c.want)
			}
		}
		if !c.liveOnly {
			b.passed <- r
		}
		return
	}
}

// isStarved reports whether the machine's other work was an incident of its own, which a report rightly ranks first.
func isStarved(got report.Report) bool {
	return got.Alarms() > 0 && got.Findings[0].Check == "starvation"
}

func (c incident) shownIn(got report.Report) bool { return c.want.Check == "" || got.Has(c.want) }

// run is one life of an incident's JVM.
type run struct {
	*bench
	incident
	t       *testing.T
	service string
	// killed is zero if the JVM ended by itself.
	ready, killed time.Time
}

// live starts the JVM, reports on it, and kills it. If patient, it first waits for the folder to show the trouble.
func (r *run) live(jdk jvmtest.JDK, patient bool) (got report.Report) {
	if r.busy {
		r.cpu.Lock()
		defer r.cpu.Unlock()
	}
	jvm := r.start(jdk)
	defer func() {
		if !jvm.Exited() {
			r.killed = time.Now()
			jvm.Kill()
		}
	}()
	if r.during != nil {
		watch := r.watchFor(jvm, time.Hour)
		r.during(jvm)
		if jvm.Exited() {
			return watch.Wait()
		}
		return watch.Interrupt()
	}
	for length := cmp.Or(r.watch, firstWatch); length <= lastWatch; length *= 2 {
		got = r.watchFor(jvm, length).Wait()
		if r.shownIn(got) {
			break
		}
	}
	if patient && !r.liveOnly && r.shownIn(got) {
		r.poll(func(stored report.Report) bool {
			return r.shownIn(stored) && (r.want.Check != "" || stored.Seconds >= quietFor.Seconds())
		})
	}
	return got
}

// takeTurn returns the function that ends the turn. The busy incident needs none, so that the next need not wait for all others.
func (r *run) takeTurn() (end func()) {
	if r.busy {
		return func() {}
	}
	r.loading.Lock()
	return r.loading.Unlock
}

func (r *run) start(jdk jvmtest.JDK) *jvmtest.JVM {
	cpu, p := jvmtest.NewCgroup(r.t, "cpu"), r.program
	p.Flags, p.Wrapper = append(slices.Clone(p.Flags), "-Dotel.service.name="+r.service), slices.Concat(cpu.Wrapper(), p.Wrapper)
	if r.busy {
		cpu.SetCPUWeight(weight)
	}
	var provoke func(*jvmtest.JVM)
	if r.setUp != nil {
		provoke = r.setUp(r.t, cpu, &p)
	}
	jvm := func() *jvmtest.JVM {
		defer r.takeTurn()()
		return jvmtest.Launch(r.t, jdk, p)
	}()
	jvm.Await("ready")
	// With this weight from the start, its compilers would starve the busy incident.
	cpu.SetCPUWeight(weight)
	r.ready = time.Now()
	if provoke != nil {
		provoke(jvm)
	}
	return jvm
}

func (r *run) watchFor(jvm *jvmtest.JVM, length time.Duration) *report.Watch {
	defer r.takeTurn()()
	return report.Start(r.t, jvm, length)
}

// poll returns the first report on the folder that passes a test, or else the last.
func (r *run) poll(passes func(report.Report) bool, flags ...string) report.Report {
	for deadline := time.Now().Add(jvmtest.Patience / 2); ; time.Sleep(pollEvery) {
		got, err := report.Stored(r.t, r.folder, r.service, append(flags, "--from", report.Moment(r.ready))...)
		if err == nil && passes(got) {
			return got
		}
		if time.Now().After(deadline) {
			require.NoError(r.t, err)
			return got
		}
	}
}

// afterExit returns the report on the folder once that has the JVM's exit. It leaves out our own kill, which would be an alarm.
func (r *run) afterExit() report.Report {
	got := r.poll(func(got report.Report) bool { return got.Exited })
	require.True(r.t, got.Exited, "%s", got)
	var flags []string
	if !r.killed.IsZero() {
		flags = []string{"--to", report.Moment(r.killed)}
	}
	// The exit's record may be written just before the last profiles.
	polls := 0
	return r.poll(func(got report.Report) bool {
		polls++
		return r.shownIn(got) || polls > 2
	}, flags...)
}
