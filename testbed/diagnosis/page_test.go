package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/testbed/browser"
	"github.com/jvmtap/jvmtap/testbed/report"
)

// readOffThePage opens each incident in the viewer. The page must have the command's findings, and the true cause must
// lead to its evidence.
func (b *bench) readOffThePage(t *testing.T) {
	page, home := browser.Start(t), browser.Serve(t, b.folder)
	for r := range b.passed {
		// As in afterExit, our own kill is left out. The page's times are whole milliseconds.
		from, to := r.ready.Truncate(time.Millisecond), cmp.Or(r.killed, time.Now()).Truncate(time.Millisecond)
		// The JVM's last profiles may have come since its report.
		want, err := report.Stored(t, b.folder, r.service, "--from", report.Moment(from), "--to", report.Moment(to))
		require.NoError(t, err)
		page.Open(home + browser.Showing(r.service, from, to))
		shown := browser.Eval[[]check.Name](page, "[...document.querySelectorAll('.finding')].map(e => e.dataset.check)")
		checks := []check.Name{}
		for _, finding := range want.Findings {
			checks = append(checks, finding.Check)
		}
		if !assert.Equal(t, checks, shown, "%s: %s", r.name, page.Text("#problem, #findings")) {
			continue
		}
		if r.want.Check == "" {
			assert.Empty(t, page.Texts(".finding.serious"), r.name)
			continue
		}
		place := slices.Index(shown, r.want.Check)
		if !assert.GreaterOrEqual(t, place, 0, "%s: %s", r.name, page.Text("#findings")) {
			continue
		}
		page.Follow(fmt.Sprintf(".finding[data-check=%s] > .title a", r.want.Check), "")
		lines := page.Text(".finding[aria-current=true] :is(.title a, .evidence)")
		assert.Regexp(t, "(?is)"+r.want.Text, strings.ReplaceAll(lines, "\nEstimate: ", "\n"), r.name)
		assert.Empty(t, page.Text("#problem"), r.name)
		if look := want.Findings[place].Look; look != nil && look.Type != "" {
			assert.NotEmpty(t, page.Texts("#flame button + button, #stacks tbody tr"), "the evidence of %s: %s", r.name, page.Text("#stacks"))
		}
	}
}
