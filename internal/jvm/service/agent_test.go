package service

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

// tree holds files by path. Its top is both the root and the working directory.
type tree map[string]string

func (t tree) Open(name string) (fs.File, error) {
	files := fstest.MapFS{}
	for file, content := range t {
		files[file] = &fstest.MapFile{Data: []byte(content)}
	}
	return files.Open(path.Join(".", path.Join("/", name)))
}

func (t tree) jar() string {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for name, content := range t {
		member, _ := writer.Create(name)
		_, _ = io.WriteString(member, content)
	}
	_ = writer.Close()
	return packed.String()
}

func identify(t *testing.T, files fs.FS, line string, environment ...string) Identity {
	t.Helper()
	id, err := AsAgent(commandOf(line, environment...), files)
	require.NoError(t, err, line)
	return id
}

func springYAML(name string) string { return "spring:\n  application:\n    name: " + name + "\n" }

func TestEachSourceOfANameBeatsTheNext(t *testing.T) {
	var options, operands string
	var environment []string
	folder, jar := tree{}, tree{}
	sources := []func(name string){
		func(name string) { jar[manifestFile] = "Implementation-Title: " + name + "\r\n" },
		func(name string) { jar[bootClasses+"bootstrap.yaml"] = springYAML(name) },
		func(name string) { jar[bootClasses+"bootstrap.yml"] = springYAML(name) },
		func(name string) { jar[bootClasses+"bootstrap.properties"] = springName + "=" + name },
		func(name string) { jar[bootClasses+"application.yaml"] = springYAML(name) },
		func(name string) { jar[bootClasses+"application.yml"] = springYAML(name) },
		func(name string) { jar[bootClasses+"application.properties"] = springName + "=" + name },
		func(name string) { folder["application.yaml"] = springYAML(name) },
		func(name string) { folder["application.yml"] = springYAML(name) },
		func(name string) { folder["application.properties"] = springName + " : " + name + "\r\n" },
		func(name string) { environment = append(environment, "SPRING_APPLICATION_NAME="+name) },
		func(name string) { options += " -Dspring.application.name=" + name },
		func(name string) { operands += " --spring.application.name=" + name },
		func(name string) { folder["etc/otel"] = "otel.resource.attributes=service.name=" + name },
		func(name string) { environment = append(environment, "OTEL_RESOURCE_ATTRIBUTES=service.name="+name) },
		func(name string) { options += " -Dotel.resource.attributes=service.name=" + name },
		func(name string) { folder["etc/otel"] += "\notel.service-name=" + name },
		func(name string) { environment = append(environment, "OTEL_SERVICE_NAME="+name) },
		func(name string) { folder["options"], options = "-Dotel.service.name="+name, options+" @options" },
	}
	for i, add := range sources {
		name := fmt.Sprint("source", i)
		add(name)
		folder["app.jar"] = "#!/bin/sh\n" + jar.jar()
		id := identify(t, folder, "java -Dotel.javaagent.configuration-file=/etc/otel"+options+" -jar app.jar"+operands, environment...)
		require.Equal(t, name, id.Name)
		require.Equal(t, i == 0, id.Guessed, name)
	}
}

func TestLayouts(t *testing.T) {
	const launcher = bootLaunchers + "launch.JarLauncher"
	shop, agent := springName+"=shop", " -javaagent:/otel-auto-instrumentation/javaagent.jar"
	manifest := "Start-Class: a.Sh\r\n op\r\nimplementation-version: 2\r\n\r\nName: a\r\nImplementation-Title: a\r\n"
	for _, c := range []struct {
		line  string
		files tree
		want  Identity
	}{
		{"java " + launcher, tree{bootClasses + "application.properties": shop, manifestFile: manifest}, Identity{Main: launcher, Name: "shop", Version: "2"}},
		{"java -cp app.jar " + launcher, tree{"app.jar": tree{manifestFile: manifest}.jar()}, Identity{Main: launcher, Name: "a.Shop", Version: "2", Guessed: true}},
		{"java -cp lib.jar M", tree{"lib.jar": tree{manifestFile: manifest}.jar()}, Identity{Main: "M", Name: "M", Guessed: true}},
		{"java -cp @path @main", tree{"path": "/classes:/resources", "main": "a.b", "resources/application.properties": shop}, Identity{Main: "a.b", Name: "shop"}},
		{"java -cp a:b:c:d:lib/* M", tree{"lib/spring.jar": tree{}.jar(), "lib/z.jar": tree{"application.properties": shop}.jar()}, Identity{Main: "M", Name: "shop"}},
		{"java @all Secret", tree{"all": "-jar a.war --spring.application.name=shop"}, Identity{Main: "a.war", Name: "shop"}},
		{"java --disable-@files -jar @a.war", tree{"a.war": "x"}, Identity{Main: "@a.war", Name: "@a", Guessed: true}},
		{"java" + agent + " -jar a.jar", nil, Identity{Main: "a.jar", Name: "a"}},
		{"java -javaagent:hotel.jar -jar a.jar", nil, Identity{Main: "a.jar", Name: "a", Guessed: true}},
		{"java" + agent + " M", nil, Identity{Main: "M", Name: "M", Guessed: true}},
		{"java M", tree{"application.yml": springYAML("${NAME}")}, Identity{Main: "M", Name: "M", Guessed: true}},
		{"java" + agent + " M", tree{"application.yml": springYAML("${NAME}")}, Identity{Main: "M", Name: "${NAME}"}},
		{"java M", tree{"application.yml": "\uFEFFa: &n shop\r\n---\r\n" + springYAML("shop") + "---\n" + springYAML("b")}, Identity{Main: "M", Name: "shop"}},
		{"java M", tree{"application.properties": springName + "=caf\xe9\\\r\n  \\u00e9"}, Identity{Main: "M", Name: "caféé"}},
		{"java -jar a.jar", tree{"a.jar": tree{manifestFile: manifest, buildInfoFile: "build.version=3"}.jar()}, Identity{Main: "a.jar", Name: "a", Version: "3", Guessed: true}},
	} {
		got := identify(t, c.files, c.line)
		got.AgentMetrics = model.NoAgentMetrics // It has a test of its own.
		assert.Equal(t, c.want, got, c.line)
	}
}

func TestDeclaredAttributes(t *testing.T) {
	files := tree{buildInfoFile: "build.version=3"}
	id := identify(t, files, "java -Dotel.resource.disabled.keys=secret M",
		"OTEL_RESOURCE_ATTRIBUTES=team=x,team = a%20b\x1b,service.version=4,service.name=n,secret=s,empty=,__name__=x,env=prod,broken")
	assert.Equal(t, Identity{Main: "M", Name: "n", Version: "4", Attributes: []model.Attribute{model.Text("env", "prod"), model.Text("team", "a b\uFFFD")}}, id)

	many := "OTEL_RESOURCE_ATTRIBUTES="
	for i := range 2 * maxAttributes {
		many += fmt.Sprintf("k%d=v,", i)
	}
	assert.Len(t, identify(t, files, "java M", many).Attributes, maxAttributes)
}

func TestFilesPastTheLimitsAreLeftOut(t *testing.T) {
	long := springName + "=shop\n" + strings.Repeat("#", 4<<20)
	for what, files := range map[string]tree{
		"application.properties":                {"application.properties": long},
		"a.jar!/BOOT-INF/classes/bootstrap.yml": {"a.jar": tree{bootClasses + "bootstrap.yml": long}.jar()},
		`"a.jar": zip: not a valid zip file`:    {"a.jar": "text"},
	} {
		id, err := AsAgent(commandOf("java -jar a.jar"), files)
		require.ErrorContains(t, err, what)
		assert.Equal(t, "a", id.Name)
	}

	f := files{fs: tree{"options": strings.Repeat(" ", maxArgfileBytes)}, spent: maxTotalBytes - 2*maxArgfileBytes}
	parseLaunch(strings.Fields("@options @options @options @options"), &f)
	require.ErrorIs(t, f.err, errTooLarge)
	assert.LessOrEqual(t, f.spent, maxTotalBytes+1)
}

func TestYAMLThatRepeatsOrNestsItself(t *testing.T) {
	laughs := "a0: &a0 shop\n"
	for i := range 60 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	assert.Equal(t, "shop", yamlApplicationName([]byte(laughs+springYAML("*a0"))))
	assert.Empty(t, yamlApplicationName([]byte(laughs+springYAML("*a60"))))
	assert.Empty(t, yamlApplicationName(bytes.Repeat([]byte("["), maxConfigBytes)))
}

func TestASparseJarThatClaimsBillionsOfEntries(t *testing.T) {
	const size, entries = 1 << 40, 1 << 34
	end, err := binary.Append(nil, binary.LittleEndian, struct {
		Signature        uint32
		Record           [3]uint32
		Disks            uint64
		Counts           [2]uint64
		Bytes, Offset    uint64
		Locator, Disk    uint32
		RecordOffset     uint64
		Total, End, Zero uint32
		Overflows        [3]int32
		Comment          uint16
	}{Signature: 0x06064b50, Counts: [2]uint64{entries, entries}, Locator: 0x07064b50, RecordOffset: size, Total: 1, End: 0x06054b50, Overflows: [3]int32{-1, -1, -1}})
	require.NoError(t, err)
	file, err := os.Create(t.TempDir() + "/a.jar")
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteAt(end, size)
	require.NoError(t, err)
	require.ErrorIs(t, noFiles().collectFromJar(resources{}, "a.jar", io.NewSectionReader(file, 0, size+int64(len(end))), nil), errTooLarge)
}

func TestSplitArgfile(t *testing.T) {
	text := "# comment\r\n-cp 'a b':\"c\\\n   d\" e\\f # more\n\"x\\t\\\"#\" 'open\nlost#\nlast"
	assert.Equal(t, []string{"-cp", "a b:cd", `e\f`, "x\t\"#", "open", "last"}, splitArgfile(text))

	random, quote := rand.New(rand.NewPCG(1, 2)), strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for range 1000 {
		words, text := make([]string, 1+random.IntN(4)), ""
		for i := range words {
			for range random.IntN(6) {
				words[i] += string("an \n\\\"'#@"[random.IntN(9)])
			}
			text += `"` + quote.Replace(words[i]) + `"` + []string{" ", "\r\n", " # '\n"}[random.IntN(3)]
		}
		require.Equal(t, words, splitArgfile(text), text)
	}
}

func FuzzFiles(f *testing.F) {
	for _, seed := range []string{"'a\\", springYAML("&a [*a]"), springName + `=\u12`, tree{manifestFile: "Implementation-Title: \x00"}.jar()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"options", "otel", "a.jar", "application.properties", "application.yml"} {
			id, _ := AsAgent(commandOf("java @options -jar a.jar", "OTEL_JAVAAGENT_CONFIGURATION_FILE=otel"), tree{name: content})
			require.NotEmpty(t, id.Name)
			require.Equal(t, Clean(id.Name, MaxNameBytes), id.Name)
		}
	})
}
