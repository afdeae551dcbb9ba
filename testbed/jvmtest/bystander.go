package jvmtest

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Chore is something that a process which is no JVM does over and over.
type Chore string

// The chores. Threads are started and joined one after the other, and switches are between two threads that share two pipes.
const (
	StartThreads  Chore = "threads"
	SwitchContext Chore = "switches"
	CallKernel    Chore = "calls"
)

const bystanderSource = `
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int there[2], back[2];
static void *nothing(void *argument) { return argument; }
static void *echo(void *argument) {
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {}
    return argument;
}
int main(int argc, char **argv) {
    int left = atoi(argv[2]);
    pthread_t thread;
    char byte = 0;
    if (!strcmp(argv[1], "threads")) {
        while (left > 0 && !pthread_create(&thread, NULL, nothing, NULL) && !pthread_join(thread, NULL))
            left--;
    } else if (!strcmp(argv[1], "calls")) {
        while (left > 0 && getppid() >= 0)
            left--;
    } else if (!pipe(there) && !pipe(back) && !pthread_create(&thread, NULL, echo, NULL)) {
        while (left > 0 && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1)
            left -= 2;
    }
    return left > 0;
}`

// Bystander compiles a C program. The returned function makes it do a chore so many times, and returns the CPU time that this took.
func Bystander(t testing.TB) func(chore Chore, times int) time.Duration {
	t.Helper()
	program := filepath.Join(t.TempDir(), "bystander")
	compile := exec.Command("gcc", "-O2", "-pthread", "-xc", "-", "-o", program)
	compile.Stdin = strings.NewReader(bystanderSource)
	output, err := compile.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return func(chore Chore, times int) time.Duration {
		// A thread that wakes on an idle CPU costs several times as much, by chance.
		run := exec.Command("sh", "-c", `exec taskset -c "$(taskset -pc $$ | grep -o '[0-9]*$')" "$@"`, "sh", program, string(chore), strconv.Itoa(times))
		require.NoError(t, run.Run())
		return run.ProcessState.UserTime() + run.ProcessState.SystemTime()
	}
}
