package diagnosis

import "github.com/jvmtap/jvmtap/testbed/report"

var pauseIncidents = []incident{
	{name: "pauses", program: troubles("pauses", "-XX:+UseSerialGC"), busy: true, want: report.Want{
		Check: "pauses", Alarm: true, Text: `System\.gc\(\), asked for by "work" at Troubles\.tidyUp`,
	}},
}
