package service

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/magiconair/properties"
)

const (
	springName    = "spring.application.name"
	bootClasses   = "BOOT-INF/classes/"
	bootLaunchers = "org.springframework.boot.loader."
	manifestFile  = "META-INF/MANIFEST.MF"
	buildInfoFile = "META-INF/build-info.properties"
	// plainClassPath is how much is searched of a class path that shows no sign of Spring.
	plainClassPath = 4
)

// These are in the agent's order.
var (
	applicationFiles = []string{"application.properties", "application.yml", "application.yaml"}
	springFiles      = append(slices.Clone(applicationFiles), "bootstrap.properties", "bootstrap.yml", "bootstrap.yaml")
)

// application is what the agent's resource detectors look at.
type application struct {
	*settings
	// resources reads the class path when it is first called.
	resources func() resources
}

func newApplication(s *settings) application {
	a := application{settings: s}
	a.resources = sync.OnceValue(a.readClassPath)
	return a
}

func (a application) readClassPath() resources {
	entries := []string{a.launch.main}
	if !a.launch.isJar {
		if a.launch.main == "" {
			return nil
		}
		entries = a.files.expand(cmp.Or(a.launch.classPath, a.property("java.class.path"), a.getenv("CLASSPATH")))
	}
	if !slices.ContainsFunc(entries, func(entry string) bool { return strings.Contains(entry, "spring") }) {
		entries = entries[:min(len(entries), plainClassPath)]
	}
	var wanted []string
	for _, name := range append([]string{buildInfoFile}, springFiles...) {
		wanted = append(wanted, name, bootClasses+name)
	}
	found := resources{}
	for i, entry := range entries {
		if i == 0 && (a.launch.isJar || a.hasBootLauncher()) {
			a.files.collect(found, entry, append(wanted, manifestFile))
		} else {
			a.files.collect(found, entry, wanted)
		}
	}
	return found
}

func (a application) hasBootLauncher() bool { return strings.HasPrefix(a.launch.main, bootLaunchers) }

// resource prefers the application's own file in a Spring Boot jar.
func (a application) resource(name string) []byte {
	if content := a.resources()[bootClasses+name]; content != nil {
		return content
	}
	return a.resources()[name]
}

// springNames yields each place's spring.application.name, or "". Files are read only when their turn comes.
func (a application) springNames(yield func(string) bool) {
	for _, operand := range a.launch.operands {
		if name, ok := strings.CutPrefix(operand, "--"+springName+"="); ok && !yield(name) {
			return
		}
	}
	if !yield(a.property(springName)) || !yield(a.getenv("SPRING_APPLICATION_NAME")) {
		return
	}
	for _, file := range applicationFiles {
		if !yield(springNameIn(file, a.files.read(file, maxConfigBytes))) {
			return
		}
	}
	for _, file := range springFiles {
		if !yield(springNameIn(file, a.resource(file))) {
			return
		}
	}
}

func springNameIn(file string, content []byte) string {
	if path.Ext(file) == ".properties" {
		return parseProperties(content, properties.ISO_8859_1)[springName]
	}
	return yamlApplicationName(content)
}

func (a application) springName() string {
	for name := range a.springNames {
		// The agent leaves a placeholder unexpanded. With no agent to match, using it as a name would only merge
		// unrelated services.
		if name != "" && (a.hasAgent() || !strings.Contains(name, "${")) {
			return name
		}
	}
	return ""
}

func (a application) manifest(name string) string {
	return manifestValue(a.resources()[manifestFile], name)
}

// jarName is the agent's last resort.
func (a application) jarName() string {
	if !a.launch.isJar {
		return ""
	}
	file := path.Base(a.launch.main)
	return cmp.Or(a.manifest("Implementation-Title"), strings.TrimSuffix(file, path.Ext(file)))
}

// unpackedName tells apart the unpacked Spring Boot jars, which all have the same main class.
func (a application) unpackedName() string {
	return cmp.Or(a.manifest("Implementation-Title"), a.manifest("Start-Class"))
}

func (a application) version() string {
	return cmp.Or(parseProperties(a.resource(buildInfoFile), properties.ISO_8859_1)["build.version"], a.manifest("Implementation-Version"))
}
