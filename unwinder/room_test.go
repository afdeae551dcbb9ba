package unwinder

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRoomGrowsWithTheHost(t *testing.T) {
	at := func(cpus, frequency int) room {
		return roomFor(Options{CPUFrequency: frequency, Interval: 10 * time.Second}, cpus)
	}
	assert.Equal(t, room{32768, 2 << 20}, at(2, 19))
	assert.Equal(t, room{131072, 4 << 20}, at(256, 19))
	assert.Equal(t, room{262144, 16 << 20}, at(256, 99))
	assert.Equal(t, room{262144, 32 << 20}, at(8192, 10_000))
	assert.Equal(t, room{131072, 4 << 20}, roomFor(Options{WallFrequency: 19, Interval: 10 * time.Second}, 256))
}
