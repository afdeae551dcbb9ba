package period

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/store/index"
)

func TestTimesAsAReportPrintsThemAreTaken(t *testing.T) {
	at := func(day, hour int) index.Millis { return index.At(time.Date(2026, 1, day, hour, 0, 0, 0, time.UTC)) }
	for flags, want := range map[[2]string]index.Range{
		{"03:00:00 UTC", "04:00"}:                {From: at(31, 3), To: at(31, 4)},
		{"23:00", "01:00:00.000 UTC"}:            {From: at(30, 23), To: at(31, 1)},
		{"08:00", "10:00"}:                       {From: at(31, 8), To: at(31, 10)},
		{"2026-01-29 03:00:00 UTC", "05:00"}:     {From: at(29, 3), To: at(29, 5)},
		{"2026-01-29", "2026-01-29T05:00+01:00"}: {From: at(29, 0), To: at(29, 4)},
	} {
		var f Flags
		require.NoError(t, f.From.Set(flags[0]))
		require.NoError(t, f.To.Set(flags[1]))
		assert.Equal(t, want, f.Range(index.Range{From: at(28, 0), To: at(31, 9)}), flags)
	}
}
