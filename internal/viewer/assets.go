package viewer

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

//go:embed html script/*.js uplot/LICENSE uplot/*.js uplot/*.css inter/LICENSE inter/*.woff2
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"input":    formatTime,
	"duration": func(r index.Ranges) time.Duration { return time.Duration(r.Length()) * time.Millisecond },
	"style":    func() template.CSS { return template.CSS(style()) },
	"script":   func() template.JS { return template.JS(script()) },
}).ParseFS(assets, "html/*.html"))

var style = sync.OnceValue(func() string {
	font, _ := assets.ReadFile("inter/inter-latin-wght-normal.woff2") // It is embedded.
	face := fmt.Sprintf("/* Inter\n%s*/\n@font-face { font-family: Inter; font-weight: 100 900; src: url(data:font/woff2;base64,%s); }\n",
		joinAssets("inter/LICENSE"), base64.StdEncoding.EncodeToString(font))
	return face + joinAssets("uplot/*.css") + joinAssets("html/*.css")
})

// script is all of the page's files in one scope, so that a saved page is one file.
var script = sync.OnceValue(func() string {
	packages, _ := json.Marshal(map[string][]string{"jdk": frames.JDKPackages, "library": frames.LibraryPackages}) // Strings cannot fail.
	library := "/* uPlot\n" + joinAssets("uplot/LICENSE") + "*/\n" + joinAssets("uplot/*.js")
	return "'use strict';\n" + library + "const PACKAGES = " + string(packages) + ";\n" + joinAssets("script/*.js") + "start();\n"
})

// joinAssets returns the embedded files that match a pattern, in the order of their names.
func joinAssets(pattern string) string {
	var text strings.Builder
	names, _ := fs.Glob(assets, pattern) // The patterns are constants.
	for _, name := range names {
		data, _ := assets.ReadFile(name)
		text.Write(data)
		text.WriteByte('\n')
	}
	return text.String()
}

// pagePolicy lets the page run its own script and no other.
func pagePolicy(connect string) string {
	hash := sha256.Sum256([]byte(script()))
	return fmt.Sprintf("%s; script-src 'sha256-%s'; connect-src '%s'", strictPolicy, base64.StdEncoding.EncodeToString(hash[:]), connect)
}
