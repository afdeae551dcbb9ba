package viewer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/browser"
)

// choose sets a field as a user's choice would.
func (s *scene) choose(id, value string) {
	browser.Eval[bool](s.page, fmt.Sprintf("Object.assign(document.getElementById(%q), {value: %q}).dispatchEvent(new Event('change'))", id, value))
	s.page.Press(browser.Plain, "Escape")
}

func (s *scene) checkSavedComparison(t *testing.T) {
	s.open("&view=table&thread=http-nio")
	s.page.Drag(pointAt(t, s.page, s.alpha.from), pointAt(t, s.page, s.alpha.to), browser.Plain)
	s.page.Drag(pointAt(t, s.page, s.request.from), pointAt(t, s.page, s.request.to), browser.Shift)
	s.page.Click("#zoom-in", "")
	require.True(t, s.shown().to.Before(s.request.from), "the baseline is no longer shown")
	summary, table := s.page.Text("#summary"), s.page.Texts("#stacks td")
	s.page.Open(save(t, s.page))
	assert.Equal(t, summary, s.page.Text("#summary"))
	assert.ElementsMatch(t, table, s.page.Texts("#stacks td"))
	assertCPU(t, s.alpha.cpu, s.total())
	scale := s.alpha.millis() / s.request.millis()
	assert.InEpsilon(t, -scale*s.request.cpu, millis(t, row(t, s.page, "Figures.request")[3]), sampled(s.request.cpu, sceneHertz)/s.request.cpu)
	assert.Empty(t, s.page.Text("#not-saved"))

	held := s.shown()
	s.page.Click("#clear", "")
	summary = s.page.Text("#summary")
	s.page.Click("#shown", "")
	browser.Eval[string](s.page, fmt.Sprintf("document.getElementById('to').value = %q", held.to.UTC().Add(time.Minute).Format("2006-01-02T15:04:05.000")))
	s.page.Click("#show", "")
	assert.Contains(t, s.page.Text("#not-saved"), "This file holds only")
	assert.Equal(t, summary, s.page.Text("#summary"), "it names the range that the total is of")
}

func (s *scene) checkSavedJVM(t *testing.T) {
	s.open(fmt.Sprintf("&type=heap&view=table&pid=%d", s.first.PID))
	file := save(t, s.page)
	s.page.Open(file)
	s.choose("pid", "")
	assert.Contains(t, s.page.Text("#not-saved"), fmt.Sprintf("only pid %d", s.first.PID))
	assert.EqualValues(t, firstItems, s.items(t))
	s.page.Open(fmt.Sprintf("%s#type=heap&view=table&pid=%d", file, s.second.PID))
	assert.Contains(t, s.page.Text("#stacks"), fmt.Sprintf("only pid %d", s.first.PID))
	assert.Empty(t, s.total())
}

func (s *scene) checkSavedViews(t *testing.T) {
	all := period{s.batch.from, s.held.to}
	s.open(all.as(""))
	file := save(t, s.page)
	for _, view := range []struct{ state, selector, has string }{
		{"", "#findings", "stopped"},
		{"", "#spent-key", "CPU"},
		{"&view=endpoints", "#stacks", "GET /order"},
		{"&view=threads", "#stacks", "rival-"},
		{"&trace_id=" + s.traceID, "#stacks", "GET /order"},
	} {
		s.open(all.as("") + view.state)
		// A file does not offer the threads of another range.
		live := strings.Replace(s.page.Text(view.selector), "All threads at that time\n", "", 1)
		assert.Contains(t, live, view.has, view.state)
		s.page.Open(file + "#service=shop" + view.state)
		assert.Equal(t, live, s.page.Text(view.selector), view.state)
	}
	for _, view := range []string{"endpoints", "threads"} {
		s.page.Open(file + "#view=" + view + s.batch.as("select_"))
		assert.Contains(t, s.page.Text("#stacks"), "This file holds the "+view+" only for")
		assert.Empty(t, s.page.Texts("#stacks td"))
	}
	s.page.Open(file + "#" + s.batch.as(""))
	assert.Contains(t, s.page.Text("#findings"), "These are of the whole file")
}
