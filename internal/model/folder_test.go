package model

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFoldersKeepTheirNames(t *testing.T) {
	for name := range strings.FieldsSeq(`var postgresql 16 data01 disk12 nvme0n1 nvme1n1p2 java-21-openjdk-amd64 x86_64-linux-gnu orders-12
		app-1.2.3 hsperfdata_root .m2 WEB-INF größe`) {
		assert.Equal(t, name, FolderSegment(name))
	}
}

func TestFoldersLoseTheirIDs(t *testing.T) {
	for name, want := range map[string]string{
		"alice@example.com": "{id}", "alice.smith@example.com": "{id}", "alice.smith%40example.com": "{id}", "user=alice": "{id}",
		"4711": "{id}", "user4711": "{id}", "2026-01-31": "{id}", "10.0.0.5": "{id}", "deadbeefcafe-tmp": "{id}",
		"tomcat.8080.5123": "tomcat.{id}", "spark-6f1c2d3e-aaaa-4bbb-8ccc-0123456789ab": "spark-{id}",
	} {
		assert.Equal(t, want, FolderSegment(name), name)
	}
}

func TestRandomFoldersDoNotGetThrough(t *testing.T) {
	const tries = 2000
	random, passed := rand.NewChaCha8([32]byte{1}), 0
	for range tries {
		token := make([]byte, 16)
		_, _ = random.Read(token)
		assert.Equal(t, anyID, FolderSegment(fmt.Sprintf("%x", token)))
		if !strings.HasSuffix(FolderSegment(base64.RawURLEncoding.EncodeToString(token)), anyID) {
			passed++
		}
	}
	// Now and then, random letters look like a name.
	assert.Less(t, passed, tries/100)
}
