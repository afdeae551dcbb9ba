package apps

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestLittleMemoryIsUnexplained(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	for name, start := range map[string]func(*testing.T, jvmtest.JDK) *jvmtest.JVM{
		"Tomcat": func(t *testing.T, jdk jvmtest.JDK) *jvmtest.JVM { return jvmtest.Tomcat(t, jdk) },
		"Kafka":  func(t *testing.T, jdk jvmtest.JDK) *jvmtest.JVM { return kafka(t, jdk, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			jvm := start(t, jvmtest.Version(t, *release))
			r := record.Start(t, engine.Options{Resident: true, Metrics: true, Interval: time.Second}, jvm)
			jvm.Consume(15 * time.Second)
			r.Stop()
			var last *model.ResidentMemory
			var worst float64
			for _, report := range r.Reports(jvm.PID) {
				if resident := report.Metrics.Resident; resident != nil {
					last, worst = resident, max(worst, 100*float64(resident.Parts[model.OtherPart])/float64(resident.Total))
				}
			}
			require.NotNil(t, last)
			assert.Less(t, worst, 10.0)
			fmt.Printf("%s, in MiB: %.0f resident;", name, float64(last.Total)/(1<<20))
			for part, bytes := range last.All() {
				fmt.Printf(" %s %.1f", part, float64(bytes)/(1<<20))
			}
			fmt.Printf("; other was at most %.1f%%\n", worst)
		})
	}
}
