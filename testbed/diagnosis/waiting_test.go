package diagnosis

import (
	"testing"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

var waitingIncidents = []incident{
	{name: "idle", program: troubles("idle")},
	{name: "consumers", program: troubles("consumers")},
	{name: "rwlock", program: incidents("rwlock"), want: report.Want{
		Check: "held_lock", Alarm: true,
		Text: `^7 threads were stuck on a ReentrantReadWriteLock.*Incidents\.lookUp.*6 threads of "work-reader-\*".*Incidents\.fillIn.*"work-upgrade" may wait for itself`,
	}},
	{name: "future", program: incidents("future"), want: report.Want{
		Check: "stuck_pool", Alarm: true, Symptoms: []check.Name{"queue"},
		Text: `"work-\*" is stuck: all 8 threads waited \S+ for a future\nat Incidents\.renderPage.*queue of "work-\*" grew`,
	}},
	{name: "socket", program: incidents("socket"), want: report.Want{
		Check: "peer", Alarm: true, Symptoms: []check.Name{"stuck_pool", "queue"},
		Text: `^8 threads waited \S+ for 127\.0\.0\.1:\d+, which stayed silent\n100% at Incidents\.askPrice.*all 8 threads`,
	}},
	{name: "backlog", program: troubles("backlog"), onlyFull: true, want: report.Want{
		Check: "lock", Alarm: true, Symptoms: []check.Name{"queue"}, Text: `Troubles\$Till.*queue of "pool-1-thread-\*" grew`,
	}},
	{name: "lock", program: troubles("lock"), want: report.Want{
		Check: "lock", Alarm: true, Text: `Troubles\$Till.*at Troubles\.checkOut\(Troubles.java:\d+\), on \d threads of "work-\*"\nheld in turn by .*, sleeping`,
	}},
	{name: "blocked", program: troubles("blocked"), want: report.Want{
		Check: "held_lock", Alarm: true, Text: `Troubles\$Till.*Troubles\.checkOut.*"work-waiter".*held by "work-holder" at Troubles\.callBank`,
	}},
	{name: "held", program: cases("held"), liveOnly: true, want: report.Want{Check: "held_lock", Text: `"work" waits.*Cases\$Drawer locked in Cases\.takeLock`}},
	{name: "initializer", program: troubles("initializer"), onlyFull: true, want: report.Want{
		Check: "held_lock", Alarm: true, Text: `^2 threads were stuck on the initialisation of Troubles\$Rates\nat Troubles\.convert.*held by "work-\d" at Troubles\.fetchRates`,
	}},
	{name: "clinit", program: cases("clinit"), want: report.Want{
		Check: "deadlock", Alarm: true, Text: `^a deadlock of 2 threads.*"work-prices" at Cases\$Prices\.<clinit>\(Cases.java:\d+\) waits for the initialisation of Cases\$Taxes`,
	}},
	{name: "pinned", program: jvmtest.Hangs("pinned"), minJDK: 21, onlyFull: true, want: report.Want{
		Check: "stall", Alarm: true, Text: `^every carrier is pinned.*held up by "pinned-\d" at Hangs`,
	}},
	{
		name: "stopped", program: troubles("lock"), want: report.Want{Check: "stopped", Alarm: true, Text: "by a signal"},
		setUp: func(*testing.T, *jvmtest.Cgroup, *jvmtest.Program) func(*jvmtest.JVM) { return (*jvmtest.JVM).Suspend },
	},
}
