package service

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/rootfs"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// BenchmarkSpringClassPath is the dearest usual case: every jar is searched.
func BenchmarkSpringClassPath(b *testing.B) {
	jars := jvmtest.Jars(b, "spring")
	command := commandOf("java -cp " + strings.Join(jars, ":") + " Main")
	for b.Loop() {
		_, err := rootfs.Read(model.PID(os.Getpid()), func(files *rootfs.FS) (Identity, error) { return AsAgent(command, files) })
		require.NoError(b, err)
	}
	b.ReportMetric(float64(len(jars)), "jars")
}
