package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

func TestARangeIsCutToItsServicesData(t *testing.T) {
	f := newFixture(t)
	for service, length := range map[string]time.Duration{"shop": time.Minute, "bank": time.Hour} {
		_, err := f.dir.Write(pprof.FromModel(model.Resource{ServiceName: service, PID: 7}, model.Profile{Type: model.CPU, Start: start, Duration: length}))
		require.NoError(t, err)
	}
	for asked, want := range map[index.Range]index.Range{
		after(-time.Hour, time.Hour):  after(0, time.Minute),
		after(time.Second, time.Hour): after(time.Second, time.Minute),
		after(time.Hour, 2*time.Hour): after(time.Hour, 2*time.Hour),
	} {
		got, err := WithinData(f.catalog, "shop", asked)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
