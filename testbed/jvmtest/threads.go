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

const threadStarterSource = `
#include <pthread.h>
#include <stdlib.h>
static void *nothing(void *argument) { return argument; }
int main(int argc, char **argv) {
    for (int left = atoi(argv[1]); left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL))
            return 1;
    }
}`

// ThreadStarter compiles a C program that starts threads. The returned function makes it start and join the given
// number of threads, one after the other, and returns the CPU time that this took.
func ThreadStarter(t testing.TB) func(threads int) time.Duration {
	t.Helper()
	program := filepath.Join(t.TempDir(), "threads")
	compile := exec.Command("gcc", "-O2", "-pthread", "-xc", "-", "-o", program)
	compile.Stdin = strings.NewReader(threadStarterSource)
	output, err := compile.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return func(threads int) time.Duration {
		// A thread that starts on an idle CPU costs several times as much, by chance.
		run := exec.Command("sh", "-c", `exec taskset -c "$(taskset -pc $$ | grep -o '[0-9]*$')" "$@"`, "sh", program, strconv.Itoa(threads))
		require.NoError(t, run.Run())
		return run.ProcessState.UserTime() + run.ProcessState.SystemTime()
	}
}
