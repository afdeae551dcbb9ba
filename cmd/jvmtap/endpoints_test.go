package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/period"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

func TestTheRangesOfAComparisonMeet(t *testing.T) {
	at := func(text string) (flag period.Moment) {
		require.NoError(t, flag.Set(text))
		return flag
	}
	const hour = 3_600_000
	data, early, late := index.Range{From: hour, To: 9 * hour}, index.Range{From: hour, To: 4 * hour}, index.Range{From: 4 * hour, To: 9 * hour}
	for _, f := range []endpointsFlags{{baseTo: at("1970-01-01T04:00")}, {period: period.Flags{From: at("1970-01-01T06:00:00+02:00")}, baseFrom: at("1970-01-01T01:00:00")}} {
		within, base := f.ranges(data)
		assert.Equal(t, [2]index.Range{late, early}, [2]index.Range{within, base})
	}
}

func TestEndpointsExplainsWrongUsage(t *testing.T) {
	for args, remedy := range map[string]string{
		"--compare 1": "two versions", "--last 1h --from 2026-01-31": "either --last", "--from noon": "write it like",
		"--directory " + t.TempDir():                                        "give --directory",
		"--directory ../../testbed/compat/testdata/profiles-format2 nobody": "name one of the stored services",
	} {
		command := endpointsCommand()
		command.SetArgs(strings.Fields(args))
		command.SilenceErrors, command.SilenceUsage = true, true
		assert.ErrorContains(t, command.ExecuteContext(t.Context()), remedy, args)
	}
}
