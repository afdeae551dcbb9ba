package discovery

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInstanceID(t *testing.T) {
	// From Python's uuid.uuid5.
	assert.Equal(t, "a25f3a27-6ec4-5129-9a1a-d3783ea0086c", instanceID("boot", 42, 1234))
}
