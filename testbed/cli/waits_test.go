package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// observeWaits runs a mode of Waits under some commands for 12 s. The JVM's exit
// ends the commands. Each is given as its arguments, and gets the JVM's PID after the first.
func observeWaits(t *testing.T, mode string, commands ...string) (*jvmtest.JVM, []*invocation) {
	t.Helper()
	built(t)
	jdk := jvmtest.Default(t)
	jvm := jvmtest.Start(t, jdk, jvmtest.CuedWaits(t, jdk, mode))
	var runs []*invocation
	for _, args := range commands {
		runs = append(runs, command(t, slices.Insert(strings.Fields(args), 1, pidOf(jvm))...).start())
	}
	for _, run := range runs {
		run.await(&run.stderr, "ing "+pidOf(jvm))
	}
	jvm.Send("")
	jvm.Await("started")
	time.Sleep(12 * time.Second)
	jvm.Send("")
	jvm.Await("done")
	for _, run := range runs {
		run.exit(0)
	}
	return jvm, runs
}

func nanosIn(jvm *jvmtest.JVM, method string) int64 { return jvm.Truth(method+"_ms") * 1e6 }

// tracedWait is a line of trace --json.
type tracedWait struct {
	Name       string
	Duration   time.Duration `json:"duration_ns"`
	Attributes struct {
		Cause      string `json:"jvm.wait.cause"`
		Port       int64  `json:"network.peer.port"`
		Thread     string `json:"thread.name"`
		Owner      string `json:"jvm.lock.owner.thread.name"`
		Unfinished bool   `json:"jvm.wait.unfinished"`
	}
}

func tracedWaits(t *testing.T, run *invocation) (waits []tracedWait) {
	for line := range strings.Lines(run.stdout.String()) {
		if wait := decode[tracedWait](t, line); wait.Name != "jvm.exit" {
			waits = append(waits, wait)
		}
	}
	require.NotEmpty(t, waits)
	return waits
}

func TestCommandsShowTheKnownMixOfWaits(t *testing.T) {
	t.Parallel()
	jvm, runs := observeWaits(t, "mix",
		"record -d 0 -o waits.jfr --threshold 1ms", "record -d 0 -p off_cpu --format collapsed", "record -d 0 -p off_cpu --idle -o idle",
		"top -d 10m --waits --json --limit 1000", "trace off_cpu --json")
	service := jvm.Truth("service_port")

	t.Run("jfr", func(t *testing.T) {
		events, rows := readWithJDK(t, filepath.Join(runs[0].Dir, "waits.jfr"))
		// A method's time includes that in the run queue, which has events of its own.
		for method, event := range map[string]string{"askService": "jdk.SocketRead", "awaitQuote": "jdk.ThreadPark", "backOff": "jdk.ThreadSleep"} {
			own := rows.total(event, "Waits."+method)
			assert.Positive(t, own, method)
			assert.InEpsilon(t, nanosIn(jvm, method), own+rows.total("jvmtap.Wait", "Waits."+method), 0.15, method)
		}
		var reads []time.Duration
		ends := map[string]time.Time{}
		slices.SortFunc(events, func(a, b jfrEvent) int { return a.Values.StartTime.Compare(b.Values.StartTime) })
		for _, event := range events {
			if values := event.Values; event.Type == "jdk.SocketRead" && values.Port == service {
				assert.JSONEq(t, `"127.0.0.1"`, string(values.Address))
				assert.False(t, values.StartTime.Before(ends[values.EventThread.JavaName]), "a thread's reads follow each other")
				reads, ends[values.EventThread.JavaName] = append(reads, event.duration(t)), values.StartTime.Add(event.duration(t))
			}
		}
		require.Greater(t, len(reads), 20)
		slices.Sort(reads)
		assert.Greater(t, reads[len(reads)/2], 75*time.Millisecond, "the service takes 80 ms")
		// An idle pool's threads may wait for their queue's lock, which is an event. Their 50 idle waits are none.
		assert.Less(t, rows.total("jdk.ThreadPark", "ThreadPoolExecutor.getTask"), int64(12*time.Second))

		// Events that other readers do not know must not get in their way.
		path := filepath.Join(runs[0].Dir, "waits.jfr")
		parked := rows.total("jdk.ThreadPark", "Waits.awaitQuote")
		assert.Equal(t, parked, readWithMissionControl(t, path).total("jdk.ThreadPark", "Waits.awaitQuote"))
		assert.Equal(t, rows.total("jdk.ExecutionSample"), readWithConverter(t, path).total("jdk.ExecutionSample"))
	})
	t.Run("collapsed", func(t *testing.T) {
		rows := parseRows(t, "", runs[1].stdout.String())
		assert.InEpsilon(t, nanosIn(jvm, "askService"), rows.total("Waits.askService"), 0.15)
		assert.Positive(t, rows.total("Waits.askService", fmt.Sprintf("[socket 127.0.0.1:%d]", service)))
		assert.Zero(t, rows.total("[idle]"))
	})
	t.Run("pprof", func(t *testing.T) {
		path := filepath.Join(runs[2].Dir, strings.TrimSpace(runs[2].stdout.String()))
		assert.InEpsilon(t, nanosIn(jvm, "askService"), valueIn(t, path, "Waits.askService"), 0.15)
		assert.Greater(t, valueIn(t, path, "java.util.concurrent.ThreadPoolExecutor.getTask"), float64(50*5*time.Second), "50 threads are idle")
	})
	t.Run("top", func(t *testing.T) {
		top := decode[struct {
			Seconds float64
			Waiting struct {
				Sites []struct {
					Cause, Method string
					For           string `json:"waits_for"`
					Threads       float64
				}
			}
		}](t, runs[3].stdout.String())
		var onService, inCall float64
		for _, site := range top.Waiting.Sites {
			assert.NotEqual(t, "idle", site.Cause)
			if site.Method == "Waits.call" {
				inCall += site.Threads * top.Seconds * 1e9
			}
			if site.For == fmt.Sprint("127.0.0.1:", service) && site.Cause == "socket" {
				onService += site.Threads
			}
		}
		assert.Positive(t, onService)
		assert.InEpsilon(t, nanosIn(jvm, "askService")+nanosIn(jvm, "queryRows"), inCall, 0.15)
	})
	t.Run("trace", func(t *testing.T) {
		onService := 0
		for _, wait := range tracedWaits(t, runs[4]) {
			assert.GreaterOrEqual(t, wait.Duration, 10*time.Millisecond)
			assert.NotEqual(t, "idle", wait.Attributes.Cause)
			if wait.Attributes.Port == service && wait.Name == "socket Waits.call" {
				onService++
			}
		}
		assert.Greater(t, onService, 20)
	})
}

func TestCommandsShowTheOwnerOfALock(t *testing.T) {
	t.Parallel()
	jvm, runs := observeWaits(t, "monitor",
		"record -d 0 -o locks.jfr", "record -d 0 -p lock_owner --format collapsed", "trace off_cpu --threshold 100ms --stack", "record -d 0 -o page.html")
	waited := nanosIn(jvm, "lookUp")
	events, rows := readWithJDK(t, filepath.Join(runs[0].Dir, "locks.jfr"))
	assert.InEpsilon(t, waited, rows.total("jdk.JavaMonitorEnter", "Waits.lookUp")+rows.total("jvmtap.Wait", "Waits.lookUp"), 0.15)
	assert.True(t, slices.ContainsFunc(events, func(e jfrEvent) bool { return e.Values.PreviousOwner.JavaName == "owner" }))
	owners := parseRows(t, "jvmtap.LockOwnerSample;", runs[1].stdout.String())
	for _, rows := range []jfrRows{rows, owners} {
		assert.InEpsilon(t, waited, rows.total("jvmtap.LockOwnerSample"), 0.15)
		assert.Greater(t, rows.total("jvmtap.LockOwnerSample", "Waits.reload"), rows.total("jvmtap.LockOwnerSample", "Waits.compact"))
		assert.Positive(t, rows.total("jvmtap.LockOwnerSample", "Waits.compact"))
	}
	assert.Regexp(t, `ms  lock Waits\.holding .*thread\.name=work-\d.*lock\.owner\.thread\.name=owner\n(\tat .*\n)+\tThe lock's owner:\n(\tat .*\n)*\tat Waits\.(reload|compact)`,
		runs[2].stdout.String())
	assert.FileExists(t, filepath.Join(runs[3].Dir, "page.html"))
}

// descriptors has threads that wait for ever on each sort of descriptor. At a line of input it forces a file to disk.
const descriptors = `
import java.io.*;
import java.net.*;
import java.util.concurrent.*;
public class Descriptors {
    static void start(String name, Callable<Object> work) {
        Thread thread = new Thread(new FutureTask<>(work), name);
        thread.setDaemon(true);
        thread.start();
    }
    static void save(File path) throws IOException {
        try (FileOutputStream file = new FileOutputStream(path)) {
            for (int i = 0; i < 8; i++) {
                file.write(new byte[1 << 20]);
                file.getChannel().force(true);
            }
        }
    }
    public static void main(String[] args) throws Exception {
        ServerSocket server = new ServerSocket(0, 5, InetAddress.getLoopbackAddress());
        Socket plain = new Socket(server.getInetAddress(), server.getLocalPort()), served = server.accept();
        Socket timed = new Socket(server.getInetAddress(), server.getLocalPort());
        timed.setSoTimeout(3_600_000);
        start("plain", () -> plain.getInputStream().read());
        start("timed", () -> timed.getInputStream().read());
        start("served", () -> served.getInputStream().read());
        start("locker", () -> new RandomAccessFile(new File(args[0], "secret"), "rw").getChannel().lock());
        System.out.println("truth port " + server.getLocalPort());
        System.out.println("ready");
        System.in.read();
        save(new File(args[0], "journal"));
        System.out.println("saved " + server);
        System.in.read();
    }
}`

// descriptorsFolder is where the program has its files, without the random number in that name.
const descriptorsFolder = "/var/tmp/jvmtap-{id}"

func startDescriptors(t *testing.T, jdk jvmtest.JDK) *jvmtest.JVM {
	t.Helper()
	built(t)
	// Unlike /tmp, this is on a disk.
	folder, err := os.MkdirTemp("/var/tmp", "jvmtap-")
	require.NoError(t, err)
	locked, err := os.Create(filepath.Join(folder, "secret"))
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, locked.Close())
		assert.NoError(t, os.RemoveAll(folder))
	})
	require.NoError(t, unix.FcntlFlock(locked.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	return jvmtest.Start(t, jdk, jvmtest.Program{Main: "Descriptors", Source: descriptors, Args: []string{folder}, Flags: []string{"-Xmx64m"}})
}

type dumpedDescriptor struct {
	Name      string
	Address   string `json:"peer_address"`
	Port      int64  `json:"peer_port"`
	LocalPort int64  `json:"local_port"`
	Folder    string `json:"file_directory"`
}

// awaitDescriptors dumps the threads until all four sleep, and returns the descriptors of the dump.
func awaitDescriptors(t *testing.T, jvm *jvmtest.JVM) (found []dumpedDescriptor) {
	t.Helper()
	jvmtest.Until(t, "the threads to sleep", func() bool {
		found = decode[struct{ Threads []dumpedDescriptor }](t, jvmtap(t, "stack", pidOf(jvm), "--json")).Threads
		// A thread may also wait for a moment for a file of the JDK.
		found = slices.DeleteFunc(found, func(d dumpedDescriptor) bool { return d.Port == 0 && d.LocalPort == 0 && d.Folder != descriptorsFolder })
		return len(found) >= 4
	})
	return found
}

func TestStackShowsEachThreadsPeer(t *testing.T) {
	t.Parallel()
	for _, jdk := range []jvmtest.JDK{jvmtest.Version(t, 8), jvmtest.Default(t)} {
		jvm := startDescriptors(t, jdk)
		port := jvm.Truth("port")
		assert.ElementsMatch(t, []dumpedDescriptor{
			{Name: "plain", Address: "127.0.0.1", Port: port}, {Name: "timed", Address: "127.0.0.1", Port: port},
			{Name: "served", LocalPort: port}, {Name: "locker", Folder: descriptorsFolder},
		}, awaitDescriptors(t, jvm), jdk)
		text := jvmtap(t, "stack", pidOf(jvm))
		for thread, line := range map[string]string{
			"timed": fmt.Sprint("socket to 127.0.0.1:", port), "served": fmt.Sprint("socket to a client of port ", port), "locker": "file in " + descriptorsFolder,
		} {
			assert.Regexp(t, `"`+thread+`" .*\n.*RUNNABLE\n   Waiting for a `+line+`\n`, text)
		}
		assert.NotContains(t, text, "secret")
	}
}

func TestForcesAndWaitsThatNeverEndAreRecorded(t *testing.T) {
	t.Parallel()
	jvm := startDescriptors(t, jvmtest.Default(t))
	awaitDescriptors(t, jvm)
	record := command(t, "record", pidOf(jvm), "-d", "0", "-p", "off_cpu", "--threshold", "0", "-o", "io.jfr").start()
	trace := command(t, "trace", pidOf(jvm), "off_cpu", "--json").start()
	record.await(&record.stderr, "recording")
	trace.await(&trace.stderr, "tracing")
	jvm.Send("")
	jvm.Await("saved")
	const atLeast = 200 * time.Millisecond
	time.Sleep(atLeast)
	record.interrupt()
	trace.interrupt()

	events, rows := readWithJDK(t, filepath.Join(record.Dir, "io.jfr"))
	assert.Positive(t, rows.total("jdk.FileForce", "Descriptors.save"))
	var readers []string
	for _, event := range events {
		if event.Type == "jdk.FileForce" {
			assert.Equal(t, descriptorsFolder, event.Values.Path)
		} else if event.Type == "jdk.SocketRead" && event.duration(t) >= atLeast {
			readers = append(readers, event.Values.EventThread.JavaName)
		}
	}
	assert.Subset(t, readers, []string{"plain", "timed"})
	assert.Equal(t, 1, strings.Count(strings.Join(readers, " "), "plain"), "a wait is one event, however many intervals it spans")
	assert.True(t, slices.ContainsFunc(tracedWaits(t, trace), func(w tracedWait) bool {
		return w.Attributes.Thread == "timed" && w.Attributes.Unfinished && w.Duration >= atLeast && w.Attributes.Port == jvm.Truth("port")
	}), trace.stdout.String())
}
