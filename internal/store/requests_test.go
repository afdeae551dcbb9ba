package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/store/index"
)

func TestATornJournalOfRequestsLosesOneRecordAndIsDeletedWhenDue(t *testing.T) {
	path := t.TempDir()
	dir, err := Create(path)
	require.NoError(t, err)
	at := time.Date(2026, 1, 31, 12, 30, 0, 0, time.UTC)
	count := Count{Origin: Origin{Service: "shop"}, Endpoint: "GET /\n\"", Range: index.Instant(index.At(at)), Spans: 2, Requests: 2}
	spans := []Span{{Name: "query", ID: "01", Duration: time.Second}}
	require.NoError(t, dir.AppendRequests([]Count{count, count}, []SlowRequest{{Origin: count.Origin, Start: at, Packed: PackSpans(spans)}}))
	catalog, err := NewCatalog(path)
	require.NoError(t, err)
	listing, err := catalog.List("shop", count.Range)
	require.NoError(t, err)
	require.Len(t, listing.Counts, 1)
	require.NoError(t, os.Truncate(filepath.Join(path, listing.Counts[0].Path), listing.Counts[0].Size()-5))
	require.NoError(t, dir.AppendRequests([]Count{count}, nil))

	var counts []Count
	require.NoError(t, listing.Counts[0].Counts(func(c Count) { counts = append(counts, c) }))
	count.Service = ""
	assert.Equal(t, []Count{count, count}, counts)
	var unpacked []Span
	require.NoError(t, listing.Slowest[0].SlowRequests(func(r SlowRequest) { unpacked, err = r.Spans() }))
	require.NoError(t, err)
	assert.Equal(t, spans, unpacked)

	_, _, err = dir.Shrink(t.Context(), 1)
	require.NoError(t, err)
	assert.NoDirExists(t, filepath.Join(path, "shop"))
}
