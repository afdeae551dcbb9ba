package hotspotreceiver

import (
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

func TestElsewhereStartSaysWhy(t *testing.T) {
	factory, ctx, next := unsupportedFactory(), t.Context(), consumertest.NewNop()
	settings, config := receivertest.NewNopSettings(factory.Type()), factory.CreateDefaultConfig()
	p, profilesErr := factory.CreateProfiles(ctx, settings, config, next)
	s, tracesErr := factory.CreateTraces(ctx, settings, config, next)
	m, metricsErr := factory.CreateMetrics(ctx, settings, config, next)
	l, logsErr := factory.CreateLogs(ctx, settings, config, next)
	require.NoError(t, errors.Join(profilesErr, tracesErr, metricsErr, logsErr))
	for _, c := range []component.Component{p, s, m, l} {
		err := c.Start(ctx, componenttest.NewNopHost())
		assert.ErrorContains(t, err, "needs Linux's eBPF and an x86-64 CPU, and this collector is built for "+runtime.GOOS+"/"+runtime.GOARCH)
		assert.NoError(t, c.Shutdown(ctx))
	}
}
