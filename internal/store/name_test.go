package store

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

var (
	namePattern = regexp.MustCompile(`^(\w+)-(\d+)-(\d{8}T\d{6}\.\d{3}Z)(?:\.([0-9a-f]{8}))?(?:-[A-Z2-7]{8})?\.pb\.gz$`)
	usualNames  = []string{
		"cpu-7-20260131T140000.000Z.pb.gz", "off_cpu-4194304-20261231T235959.999Z.0123abcd.pb.gz",
		"heap-0-20260228T010203.456Z-ABCD2345.pb.gz", "cpu-12-20260131T140000.000Z.0123abcd-ZZZZ7777.pb.gz",
	}
)

// requireNameAsPattern reports whether the name is a profile's. Retention deletes by that, so nothing else may pass.
func requireNameAsPattern(t *testing.T, base string) bool {
	got, ok := ParseName(base)
	match := namePattern.FindStringSubmatch(base)
	if match == nil {
		require.False(t, ok, base)
		return false
	}
	pid, pidErr := strconv.ParseInt(match[2], 10, 64)
	start, timeErr := time.Parse(timeLayout, match[3])
	require.Equal(t, pidErr == nil && timeErr == nil, ok, base)
	if ok {
		require.Equal(t, Name{model.ProfileType(match[1]), model.JVMID{PID: pid, Instance: match[4]}, start}, got)
	}
	return ok
}

func TestNamesAreReadAsTheirPatternSays(t *testing.T) {
	const chars = "019afgAZT_-+., \n\xff"
	random, verdicts := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 20_000 {
		base := usualNames[random.IntN(len(usualNames))]
		for range random.IntN(3) {
			at, char := random.IntN(len(base)), random.IntN(len(chars))
			base = base[:at] + chars[char:char+random.IntN(2)] + base[at+random.IntN(2):]
		}
		verdicts[requireNameAsPattern(t, base)]++
	}
	require.Greater(t, min(verdicts[true], verdicts[false]), 1000)
}

func FuzzParseName(f *testing.F) {
	for _, base := range usualNames {
		f.Add(base)
	}
	f.Fuzz(func(t *testing.T, base string) { requireNameAsPattern(t, base) })
}
