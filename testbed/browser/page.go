package browser

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type evaluation[Value any] struct {
	Result           struct{ Value Value }
	ExceptionDetails json.RawMessage
}

// Eval returns the value of a JavaScript expression.
func Eval[Value any](b *Browser, expression string) Value {
	b.t.Helper()
	reply := call[evaluation[Value]](b, "Runtime.evaluate", fields{"expression": expression, "returnByValue": true, "awaitPromise": true})
	require.Empty(b.t, string(reply.ExceptionDetails), expression)
	return reply.Result.Value
}

// Await waits until an expression is true.
func (b *Browser) Await(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(jvmtest.Patience); ; time.Sleep(5 * time.Millisecond) {
		// A page that is being left gives an error.
		if reply, _ := try[evaluation[bool]](b, "Runtime.evaluate", fields{"expression": "Boolean(" + expression + ")"}); reply.Result.Value {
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
		b.do("Page.navigate", fields{"url": url})
		b.settle()
	}
}

// URL is the page's address.
func (b *Browser) URL() string { return Eval[string](b, "location.href") }

// Texts returns the text of each element that a CSS selector finds and that is not hidden.
func (b *Browser) Texts(selector string) []string {
	b.t.Helper()
	return Eval[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText)", selector))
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
		const found = [...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q));
		found.scrollIntoView({block: 'nearest'});
		const frame = found.getClientRects()[0];
		({X: frame.left + frame.width * %g, Y: frame.top + frame.height * %g})
	}`, selector, text, at.X, at.Y))
}

// Modifier is a key that is held.
type Modifier int

// The values are the protocol's.
const (
	Plain Modifier = 0
	Shift Modifier = 8
)

// Click clicks the middle of what Find finds.
func (b *Browser) Click(selector, text string) {
	b.t.Helper()
	at := b.Find(selector, text, Point{0.5, 0.5})
	b.Drag(at, at, Plain)
}

// Drag drags the mouse.
func (b *Browser) Drag(from, to Point, held Modifier) {
	b.t.Helper()
	for _, event := range []struct {
		name string
		at   Point
	}{{"mousePressed", from}, {"mouseMoved", to}, {"mouseReleased", to}} {
		b.do("Input.dispatchMouseEvent", fields{"type": event.name, "x": event.at.X, "y": event.at.Y, "button": "left", "clickCount": 1, "modifiers": held})
	}
	b.settle()
}

// Press presses keys, which are characters or names such as Enter.
func (b *Browser) Press(held Modifier, keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		text := map[string]string{"Enter": "\r"}[key]
		if len(key) == 1 {
			text = key
		}
		code := map[string]int{"Tab": 9, "Enter": 13}[key]
		b.do("Input.dispatchKeyEvent", fields{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": code, "modifiers": held})
		b.do("Input.dispatchKeyEvent", fields{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code, "modifiers": held})
		b.settle()
	}
}

// Fill replaces the text of a field, and presses Enter.
func (b *Browser) Fill(selector, text string) {
	b.t.Helper()
	b.Click(selector, "")
	Eval[bool](b, "document.activeElement.select(), true")
	b.do("Input.insertText", fields{"text": text})
	b.Press(Plain, "Enter")
}

// Resize sets the window's size.
func (b *Browser) Resize(width, height int) {
	b.t.Helper()
	b.do("Emulation.setDeviceMetricsOverride", fields{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// Dark asks for dark mode.
func (b *Browser) Dark() {
	b.t.Helper()
	b.do("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": "dark"}}})
}

// Screenshot writes a PNG of the window.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	require.NoError(b.t, os.WriteFile(path, call[struct{ Data []byte }](b, "Page.captureScreenshot", nil).Data, 0o644))
}
