package bounded

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDebtAddsUpAndIdleTimeIsNotSaved(t *testing.T) {
	var d Debt
	now := time.Now()
	assert.Zero(t, d.Owed(now))
	d.Add(now, 3*time.Second)
	d.Add(now.Add(time.Second), 2*time.Second)
	assert.Equal(t, 4*time.Second, d.Owed(now.Add(time.Second)))

	later := now.Add(time.Hour)
	assert.Zero(t, d.Owed(later))
	d.Add(later, time.Second)
	assert.Equal(t, time.Second, d.Owed(later))
}
