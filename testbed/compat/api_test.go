package compat

import (
	"maps"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const module = "github.com/jvmtap/jvmtap/"

// harmless lists the changes that apidiff calls incompatible, and that can break no program.
var harmless = []string{
	// The rows' type moved. It is internal, so no outside program could name it or make a row.
	"- (*Unwinder).NewTable: changed from func([]" + module + "internal/native.Row) (*Table, error)" +
		" to func([]" + module + "internal/elf/cfa.Row) (*Table, error)",
}

func TestExportedAPI(t *testing.T) {
	apidiff := filepath.Join(jvmtest.ToolsDir(t), "bin/apidiff")
	if _, err := exec.LookPath(apidiff); err != nil {
		jvmtest.Missing(t, apidiff)
	}
	for _, pkg := range []string{"hotspot", "unwinder", "receiver/hotspotreceiver", "exporter/pprofexporter"} {
		exports := filepath.Join("testdata/api", filepath.Base(pkg)+".export")
		if *recording {
			output(t, apidiff, "-w", exports, module+pkg)
		}
		changes := strings.Split(output(t, apidiff, "-incompatible", exports, module+pkg), "\n")
		assert.Empty(t, slices.DeleteFunc(changes, func(line string) bool { return line == "" || slices.Contains(harmless, line) }), pkg)
	}
}

// A program reaches fields of internal types through Config, and apidiff does not look into those.
func TestConfigFields(t *testing.T) {
	fields := names{}
	addFields(fields, "Config", reflect.TypeFor[hotspotreceiver.Config]())
	if *recording {
		record(t, "api/config-fields.txt", slices.Sorted(maps.Keys(fields)))
	}
	for _, field := range released(t, "api/config-fields.txt") {
		assert.True(t, fields[field], field)
	}
}

func addFields(fields names, path string, typ reflect.Type) {
	if typ.Kind() != reflect.Struct {
		fields.add(path, typ.Kind().String())
		return
	}
	for _, field := range reflect.VisibleFields(typ) {
		if field.IsExported() && !field.Anonymous && (path != "Config" || field.Type.PkgPath() != typ.PkgPath()) {
			addFields(fields, path+"."+field.Name, field.Type)
		}
	}
}
