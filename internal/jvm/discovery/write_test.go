package discovery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestOnlyPrivateAnonymousDataMayBeWritten(t *testing.T) {
	const maps = `1000-2000 rw-p 00001000 fd:01 12    /jdk/libjvm.so
2000-3000 rw-p 00000000 00:00 0 
3000-4000 rw-s 00000000 00:01 7     /dev/zero (deleted)
4000-5000 rw-s 00000000 00:01 0     /SYSV00000000 (deleted)
5000-6000 r--p 00000000 00:00 0
6000-7000 rwxp 00000000 00:00 0
8000-9000 rw-p 00000000 00:00 0     [anon:bss]
`
	for at, allowed := range map[model.Address]bool{
		0: false, 0x1fff: false, 0x2000: true, 0x2fff: true, 0x3000: false, 0x4000: false,
		0x5000: false, 0x6000: false, 0x7000: false, 0x8000: true, 0x9000: false,
	} {
		assert.Equal(t, allowed, checkPrivate(strings.NewReader(maps), at) == nil, "%#x", at)
	}
}
