package viewer

import (
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestRecordWritesAPageAndTimes(t *testing.T) {
	jvmtest.RequireRoot(t)
	jvm, scratch := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey("-Dotel.service.name="+markup)), t.TempDir()
	var recordings []*collector.Collector
	for _, output := range []string{"incident.html", "profiles"} {
		record := collector.Run(t, []string{"TMPDIR=" + scratch}, filepath.Join(jvmtest.Root(t), "bin/jvmtap"),
			"record", strconv.Itoa(jvm.PID), "--frequency=499", "--duration=0", "-o", output)
		record.Await("recording")
		recordings = append(recordings, record)
	}
	jvm.Do("alpha", 600)
	jvm.Do("collect", 1)
	for _, record := range recordings {
		record.Stop()
	}
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)

	page := browser.Start(t)
	for _, address := range []string{
		serve(t, filepath.Join(recordings[1].Dir, "profiles")) + "#view=table&service=" + url.QueryEscape(markup),
		"file://" + filepath.Join(recordings[0].Dir, "incident.html") + "#view=table",
	} {
		page.Open(address)
		assert.Equal(t, markup, page.Text("h1"))
		assert.InEpsilon(t, 600, millis(t, row(t, page, "Obey.alpha")[2]), 0.2)
		assert.NotContains(t, page.Text(".warning"), "no time of their own")
	}
	assert.Len(t, page.Texts(`#marks [aria-label*="System.gc()"]`), 1)
}
