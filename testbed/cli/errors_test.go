package cli_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const (
	exitFailed       = 1
	exitUsage        = 2
	exitNoJVM        = 3
	exitNotPermitted = 4
)

func TestWrongTargets(t *testing.T) {
	for _, line := range []string{"report JVM", "stack JVM", "top JVM", "trace JVM gc", "record JVM", "heap JVM", "memory JVM", "doctor JVM"} {
		on := func(target string) *invocation {
			return command(t, strings.Fields(strings.Replace(line, "JVM", target, 1))...)
		}
		on("4000000").refuses(exitNoJVM, "no such process; `jvmtap ps` lists the JVMs")
		on("99999999999999999999").refuses(exitNoJVM, "is not a PID")
		on(strconv.Itoa(os.Getpid())).refuses(exitNoJVM, "not a JVM")
		on("checkout").refuses(exitNoJVM, `no JVM runs as the service "checkout"`)
		on("1").asNobody().refuses(exitNotPermitted, "run it with sudo")
	}
	command(t, "ps").asNobody().refuses(exitNotPermitted, "run it with sudo")
	command(t, "stack").refuses(exitNoJVM, "no JVM runs")

	first, second := stuck(t, jvmtest.Default(t), "locks"), stuck(t, jvmtest.Default(t), "locks")
	for _, args := range [][]string{{"stack"}, {"stack", "Stuck"}} {
		command(t, args...).refuses(exitUsage, "give a PID, such as "+pidOf(first)+" (Stuck), "+pidOf(second)+" (Stuck)")
	}
	assert.Contains(t, jvmtap(t, "__complete", "stack", ""), pidOf(second)+"\tStuck\n")
}

func TestWrongUsage(t *testing.T) {
	for line, message := range map[string]string{
		"stak":                                     `unknown command "stak"`,
		"ps 1":                                     "see `jvmtap ps --help`",
		"stack 1 2":                                "at most 1",
		"stack --deep":                             "unknown flag",
		"stack --depth 0":                          "give 1 to 8192",
		"stack --thread (":                         "--thread",
		"report --duration 0":                      "give 1s to 1h",
		"top --sort name":                          "choose self or total",
		"top --frequency 0":                        "give 1 to 10000",
		"heap --max-gib 0":                         "--max-gib is 0",
		"heap --diff -1s":                          "--diff is -1s",
		"trace 1":                                  "give either events",
		"trace 1 gc collect":                       `there is no event "collect"`,
		"record -p cpu,heat":                       `there is no profile "heat"`,
		"record -p cpu,wall --format collapsed":    "one profile",
		"record --format svg":                      `there is no format "svg"`,
		"record --format collapsed -- java Main":   "--output",
		"record -p cpu,wall -o x.jfr":              "jfr cannot hold wall; choose from cpu, off_cpu, alloc, lock, lock_owner, pauses, or use --format pprof",
		"record -p pauses":                         "or use --format jfr",
		"record -p pauses -o x.jfr --format pprof": "pprof cannot hold pauses",
		"record --span-links --format jfr":         "leave out --span-links",
		"record 1 -- java Main":                    "either one JVM",
		"record java Main":                         "either one JVM",
	} {
		command(t, strings.Fields(line)...).refuses(exitUsage, message)
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	assert.Equal(t, "jvmtap version "+stampedVersion+"\n", jvmtap(t, "--version"))
	for _, name := range []string{"ps", "report", "stack", "top", "trace", "record", "heap", "memory", "view", "doctor"} {
		assert.Regexp(t, "Examples:\n  (sudo )?jvmtap "+name, jvmtap(t, name, "--help"))
	}
	assert.Contains(t, jvmtap(t, "completion", "bash"), "__start_jvmtap")
}
