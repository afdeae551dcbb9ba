package record

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/unwinder/capture"
)

// SavingFailures captures the walks that end in a marker. If the test fails, they are saved for TestReplay.
func SavingFailures(t testing.TB, options engine.Options) engine.Options {
	const enough = 50
	var walks []*capture.Walk
	options.Capture = &capture.Options{Handle: func(walk *capture.Walk) {
		if len(walks) < enough {
			walks = append(walks, walk)
		}
	}}
	// This runs after the cleanup that stops the engine.
	t.Cleanup(func() {
		if !t.Failed() || len(walks) == 0 {
			return
		}
		folder, err := os.MkdirTemp("", "jvmtap-captures")
		require.NoError(t, err)
		path := filepath.Join(folder, regexp.MustCompile(`\W+`).ReplaceAllString(t.Name(), "-")+".walks")
		require.NoError(t, capture.Save(path, walks))
		t.Logf("To study %d failed walks: go test ./unwinder -v -run TestReplay$ -args -walks=%s", len(walks), path)
	})
	return options
}
