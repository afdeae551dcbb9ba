package memory

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/internal/model"
)

func TestAKillIsDatedFromWhenThePagesWereCounted(t *testing.T) {
	taken := time.Now()
	s := source{taken: taken, last: &model.ResidentMemory{Time: taken.Add(time.Minute)}, stopped: taken.Add(70 * time.Second), killed: true}
	var report model.Report
	s.Report(&report, true)
	require.Len(t, report.Logs, 1)
	assert.Contains(t, report.Logs[0].Attributes, model.Int("jvm.memory.resident.age_ms", 70_000))
}

func TestALongPauseLeavesTheDirectBuffersWhereTheyWere(t *testing.T) {
	s := source{reader: &Reader{}, last: &model.ResidentMemory{}, taken: time.Now()}
	_, err := s.reader.directBytes(nil, mempool.ErrCollecting)
	require.ErrorIs(t, err, mempool.ErrCollecting)
	assert.False(t, s.repeat())

	_, err = s.reader.directBytes([]mempool.BufferPool{{Name: mempool.DirectBuffers, Used: 100}}, nil)
	require.NoError(t, err)
	assert.False(t, s.reader.Provisional())

	bytes, err := s.reader.directBytes(nil, mempool.ErrCollecting)
	require.NoError(t, err)
	assert.EqualValues(t, 100, bytes)
	assert.False(t, s.repeat())
}
