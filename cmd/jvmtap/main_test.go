package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/viewer"
)

func TestExitCodes(t *testing.T) {
	for err, want := range map[error]exitCode{
		errors.New("any"): exitFailed, failure(exitUsage, "bad flag"): exitUsage, silentExit(7): 7, context.Canceled: exitInterrupted,
		discovery.ErrNotJVM: exitNoJVM, discovery.ErrNoProcess: exitNoJVM, syscall.EACCES: exitNotPermitted,
	} {
		assert.Equal(t, want, codeOf(fmt.Errorf("wrapped: %w", err)), err)
	}
}

func TestDurationFlagsTakeDays(t *testing.T) {
	var f recordFlags
	root, record := &cobra.Command{}, f.command()
	root.AddCommand(record)
	allowDays(root)
	require.NoError(t, record.ParseFlags([]string{"--duration=1.5d"}))
	assert.Equal(t, 36*time.Hour, f.duration)
	assert.Error(t, record.ParseFlags([]string{"--duration=soon"}))
}

func TestTheCallersHomeIsNotRoots(t *testing.T) {
	home, err := (&caller{home: "/home/somebody"}).homeFolder()
	require.NoError(t, err)
	assert.Equal(t, "/home/somebody", home)
	_, err = (&caller{}).homeFolder()
	assert.ErrorContains(t, err, "sudo")
}

func TestTheViewersTokenOutlivesTheCommandIfThereIsAConfigFolder(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	first := userToken()
	assert.Equal(t, first, userToken())
	t.Setenv("XDG_CONFIG_HOME", "/dev/null")
	assert.NotContains(t, []viewer.Token{"", first}, userToken())
}
