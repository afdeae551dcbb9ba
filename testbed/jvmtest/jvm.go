package jvmtest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Program says what to run.
type Program struct {
	// Main is a class in testbed/java, unless Source holds its text.
	Main      string
	Source    string
	Args      []string
	Flags     []string
	Classpath []string
	Env       []string
	// Wrapper goes before the java command, such as unshare and its flags.
	Wrapper []string
}

// Known is a mode of testbed/java/Known.java that runs until the test ends.
func Known(mode string, flags ...string) Program {
	return Program{Main: "Known", Args: []string{mode, "3600"}, Flags: flags}
}

// JVM is a running program. It is killed when its test ends.
type JVM struct {
	JDK JDK
	// PID is the wrapper's, if the program has one that forks.
	PID int
	// Dir is the working directory.
	Dir   string
	Stdin io.WriteCloser

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
	mu     sync.Mutex
	lines  []string
}

// Start runs a program and waits until it prints "ready".
func Start(t testing.TB, jdk JDK, program Program) *JVM {
	t.Helper()
	jvm := Launch(t, jdk, program)
	jvm.Await("ready")
	return jvm
}

// Launch runs a program without waiting for it.
func Launch(t testing.TB, jdk JDK, program Program) *JVM {
	t.Helper()
	var classes string
	if program.Source != "" {
		classes = Compile(t, jdk, program.Main, program.Source, program.Classpath...)
	} else {
		classes = Classes(t, jdk, program.Main, program.Classpath...)
	}
	classpath := strings.Join(append([]string{classes}, program.Classpath...), ":")
	return Run(t, jdk, program.Env, slices.Concat(program.Wrapper, []string{jdk.Tool("java")}, program.Flags,
		[]string{"-cp", classpath, program.Main}, program.Args)...)
}

// Run starts any command that is or becomes a JVM.
func Run(t testing.TB, jdk JDK, env []string, command ...string) *JVM {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	jvm := &JVM{JDK: jdk, PID: cmd.Process.Pid, Dir: cmd.Dir, Stdin: stdin, t: t, cmd: cmd, exited: make(chan struct{})}
	go jvm.collect(output)
	t.Cleanup(jvm.Kill)
	return jvm
}

func (j *JVM) collect(output io.Reader) {
	scanner := bufio.NewScanner(output)
	scanner.Buffer(nil, 1<<24)
	for scanner.Scan() {
		j.mu.Lock()
		j.lines = append(j.lines, scanner.Text())
		j.mu.Unlock()
	}
	_ = j.cmd.Wait() // Wait reports the exit code.
	close(j.exited)
}

// Lines returns all output so far.
func (j *JVM) Lines() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

// Exited reports whether the program has ended.
func (j *JVM) Exited() bool {
	select {
	case <-j.exited:
		return true
	default:
		return false
	}
}

// Await waits for the first line with a prefix, and returns the rest of it.
func (j *JVM) Await(prefix string) string {
	j.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		over := j.Exited() || time.Now().After(deadline)
		lines := j.Lines()
		for _, line := range lines {
			if rest, ok := strings.CutPrefix(line, prefix); ok {
				return strings.TrimSpace(rest)
			}
		}
		if over {
			j.t.Fatalf("%s never printed %q:\n%s", j.JDK, prefix, strings.Join(lines, "\n"))
		}
	}
}

// Truth waits for the line "truth KEY VALUE", in which a test program prints what it measured itself.
func (j *JVM) Truth(key string) int64 {
	j.t.Helper()
	value, err := strconv.ParseInt(j.Await("truth "+key+" "), 10, 64)
	require.NoError(j.t, err)
	return value
}

// Send writes a line to the program's standard input.
func (j *JVM) Send(line string) {
	j.t.Helper()
	_, err := io.WriteString(j.Stdin, line+"\n")
	require.NoError(j.t, err)
}

// Wait waits for the program to end by itself, and returns its exit code.
func (j *JVM) Wait() int {
	j.t.Helper()
	select {
	case <-j.exited:
	case <-time.After(Patience):
		j.t.Fatalf("%s did not end:\n%s", j.JDK, strings.Join(j.Lines(), "\n"))
	}
	return j.cmd.ProcessState.ExitCode()
}

// Kill ends the program and its children.
func (j *JVM) Kill() {
	if !j.Exited() {
		_ = syscall.Kill(-j.PID, syscall.SIGKILL) // It may have ended just now.
	}
	<-j.exited
}

// Memory opens the JVM's memory, which a parent may do without privileges.
func (j *JVM) Memory() *os.File {
	j.t.Helper()
	memory, err := os.Open("/proc/" + strconv.Itoa(j.PID) + "/mem")
	require.NoError(j.t, err)
	j.t.Cleanup(func() { require.NoError(j.t, memory.Close()) })
	return memory
}

// Other is a JVM that the test started through another program. Only its process can be examined.
func Other(t testing.TB, jdk JDK, pid int) *JVM { return &JVM{JDK: jdk, PID: pid, t: t} }

// Jcmd returns the JVM's answer to a diagnostic command.
func (j *JVM) Jcmd(command string) string {
	j.t.Helper()
	patience := fmt.Sprint("-J-Dsun.tools.attach.attachTimeout=", Patience.Milliseconds())
	output, err := exec.Command(j.JDK.Tool("jcmd"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", patience, strconv.Itoa(j.PID), command).CombinedOutput()
	require.NoError(j.t, err, "%s", output)
	return string(output)
}
