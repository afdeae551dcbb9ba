package browser

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Eval returns the value of a JavaScript expression.
func Eval[Value any](b *Browser, expression string) Value {
	b.t.Helper()
	value, err := try(b, chromedp.Evaluate[Value](expression, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, expression)
	return value
}

// Await waits until an expression is true.
func (b *Browser) Await(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(jvmtest.Patience); ; time.Sleep(5 * time.Millisecond) {
		// A page that is being left gives an error.
		if holds, _ := try(b, chromedp.Evaluate[bool]("Boolean("+expression+")")); holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\n%s", expression, Eval[string](b, "location.href + '\\n' + document.body.innerText.slice(0, 3000)"))
		}
	}
}

// settle waits until the page has loaded, and does not say that it is busy.
func (b *Browser) settle() {
	b.t.Helper()
	b.Await("!window.left && document.readyState === 'complete' && document.body.ariaBusy !== 'true'")
}

// Open loads a page anew.
func (b *Browser) Open(url string) {
	b.t.Helper()
	for _, url := range []string{"about:blank", url} {
		Eval[bool](b, "window.left = true")
		call(b, page.Navigate, page.NavigateParams{URL: url})
		b.settle()
	}
}

// URL is the page's address.
func (b *Browser) URL() string { return Eval[string](b, "location.href") }

// textOf is a script's function that returns what an element shows. A flame graph's box that is too narrow for text counts
// with its label, so that no test depends on a box's width.
const textOf = `(e => e.matches('.flame [aria-label]') ? e.ariaLabel :
	[e.innerText, ...[...e.querySelectorAll('.flame [aria-label]')].map(box => box.ariaLabel)].join('\n'))`

// Texts returns the text of each element that a CSS selector finds and that is not hidden.
func (b *Browser) Texts(selector string) []string {
	b.t.Helper()
	return Eval[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(%s)", selector, textOf))
}

// Text is Texts, in lines.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return strings.Join(b.Texts(selector), "\n")
}

// Point is a place in the window.
type Point struct{ X, Y float64 }

// Find scrolls to the first element that a selector finds and that has a text, and returns a place in it. Its far corner is 1, 1.
func (b *Browser) Find(selector, text string, at Point) Point {
	b.t.Helper()
	return Eval[Point](b, fmt.Sprintf(`{
		const found = [...document.querySelectorAll(%q)].find(e => (e.matches('.flame [aria-label]') ? e.ariaLabel : e.textContent).includes(%q));
		found.scrollIntoView({block: 'nearest'});
		const frame = found.getClientRects()[0];
		({X: frame.left + frame.width * %g, Y: frame.top + frame.height * %g})
	}`, selector, text, at.X, at.Y))
}

// Modifier is a key that is held.
type Modifier = chromedp.Modifier

// The modifiers.
const (
	Plain = kb.ModifierNone
	Shift = kb.ModifierShift
)

// Click clicks the middle of what Find finds.
func (b *Browser) Click(selector, text string) {
	b.t.Helper()
	at := b.Find(selector, text, Point{0.5, 0.5})
	b.Drag(at, at, Plain)
}

// Follow focuses and clicks an element in one step. On a live page, new data may move it between two.
func (b *Browser) Follow(selector, text string) {
	b.t.Helper()
	Eval[bool](b, fmt.Sprintf(`{
		const found = [...document.querySelectorAll(%q)].find(e => (e.matches('.flame [aria-label]') ? e.ariaLabel : e.textContent).includes(%q));
		found.focus(), found.click(), true
	}`, selector, text))
	b.settle()
}

// Hover moves the mouse to a place.
func (b *Browser) Hover(at Point) {
	b.t.Helper()
	run(b, chromedp.MouseEvent("mouseMoved", at.X, at.Y))
}

// Drag drags the mouse.
func (b *Browser) Drag(from, to Point, held Modifier) {
	b.t.Helper()
	for _, event := range []struct {
		name input.DispatchMouseEventType
		at   Point
	}{{"mousePressed", from}, {"mouseMoved", to}, {"mouseReleased", to}} {
		run(b, chromedp.MouseEvent(event.name, event.at.X, event.at.Y, chromedp.ButtonLeft, chromedp.ClickCount(1), chromedp.ButtonModifiers(held)))
	}
	b.settle()
}

var namedKeys = map[string]string{"Enter": kb.Enter, "Tab": kb.Tab, "Escape": kb.Escape, "Home": kb.Home, "End": kb.End, "ArrowDown": kb.ArrowDown}

// Press presses keys, which are characters or names such as Enter.
func (b *Browser) Press(held Modifier, keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		run(b, chromedp.KeyEvent(cmp.Or(namedKeys[key], key), chromedp.KeyModifiers(held)))
		b.settle()
	}
}

// Fill replaces the text of a field, and presses Enter.
func (b *Browser) Fill(selector, text string) {
	b.t.Helper()
	b.Click(selector, "")
	Eval[bool](b, "document.activeElement.select(), true")
	call(b, input.InsertText, input.InsertTextParams{Text: text})
	b.Press(Plain, "Enter")
}

// Resize sets the window's size.
func (b *Browser) Resize(width, height int) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(int64(width), int64(height)))
}

// Dark asks for dark mode.
func (b *Browser) Dark() {
	b.t.Helper()
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
}

// Screenshot writes a PNG of the window.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	require.NoError(b.t, os.WriteFile(path, run(b, chromedp.CaptureScreenshot()), 0o644))
}
