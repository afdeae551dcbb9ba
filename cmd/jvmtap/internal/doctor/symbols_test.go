package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRemedyNamesThePackage(t *testing.T) {
	for _, c := range []struct{ home, link, buildID, want string }{
		{"/usr/lib/jvm/java-21-openjdk-amd64", "libjvm.debuginfo", "ab12", "package openjdk-21-dbg "},
		{"/usr/lib/jvm/java-1.8.0-openjdk-1.8.0.412.b08-2.el9.x86_64/jre", "libjvm.so-1.8.0.x86_64.debug", "ab12", "package java-1.8.0-openjdk-headless-debuginfo "},
		{"/usr/lib/jvm/java-21-openjdk", "libjvm.so-21.0.5.0.11-1.fc41.x86_64.debug", "ab12", "package java-21-openjdk-headless-debuginfo "},
		{"/usr/lib/jvm/java-21-openjdk", "", "ab12", "build id ab12"},
		{"/opt/jdk", "libjvm.debuginfo", "", "get libjvm.debuginfo"},
		{"/opt/jdk", "", "", "keeps its symbols"},
	} {
		assert.Contains(t, remedyFor(c.home+"/lib/server/libjvm.so", c.link, c.buildID), c.want)
	}
}
