package compat

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/jvmtap/jvmtap/"

// listed is a package as `go list` prints it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// The components must compile for a mixed fleet. Building their dependencies would take minutes for each platform,
// so this type-checks the files that a build would take: ours whole, and of the others the declarations.
func TestComponentsCompileElsewhere(t *testing.T) {
	t.Parallel()
	positions, parsed := token.NewFileSet(), map[string]*ast.File{}
	parse := func(path string) *ast.File {
		if parsed[path] == nil {
			file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			parsed[path] = file
		}
		return parsed[path]
	}
	for _, platform := range []string{"linux/arm64", "darwin/arm64", "windows/amd64"} {
		system, cpu, _ := strings.Cut(platform, "/")
		list := output(t, "env", "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+cpu, "go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap",
			module+"receiver/hotspotreceiver", module+"exporter/pprofexporter")
		checked := map[string]*types.Package{"unsafe": types.Unsafe}
		for decoder := json.NewDecoder(strings.NewReader(list)); decoder.More(); {
			var pkg listed
			require.NoError(t, decoder.Decode(&pkg))
			if checked[pkg.ImportPath] != nil {
				continue
			}
			var files []*ast.File
			for _, name := range pkg.GoFiles {
				files = append(files, parse(filepath.Join(pkg.Dir, name)))
			}
			config := types.Config{
				IgnoreFuncBodies: !strings.HasPrefix(pkg.ImportPath, module), Sizes: types.SizesFor("gc", cpu),
				Importer: importerFunc(func(path string) (*types.Package, error) { return checked[cmp.Or(pkg.ImportMap[path], path)], nil }),
			}
			var err error
			checked[pkg.ImportPath], err = config.Check(pkg.ImportPath, positions, files, nil)
			require.NoError(t, err, platform)
		}
		assert.Contains(t, checked, module+"receiver/hotspotreceiver", platform)
	}
}
