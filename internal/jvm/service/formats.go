package service

import (
	"bytes"
	"strings"

	"github.com/magiconair/properties"
	"go.yaml.in/yaml/v3"
)

// parseProperties returns nothing of a file that Java would refuse.
func parseProperties(content []byte, encoding properties.Encoding) map[string]string {
	if len(content) == 0 {
		return nil
	}
	// The library continues a line only after a bare line feed.
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	parsed, err := (&properties.Loader{Encoding: encoding, DisableExpansion: true}).LoadBytes(content)
	if err != nil {
		return nil
	}
	return parsed.Map()
}

// manifestValue returns an attribute of a manifest's main section.
func manifestValue(manifest []byte, name string) (value string) {
	text := strings.NewReplacer("\r\n ", "", "\n ", "", "\r\n", "\n").Replace(string(manifest))
	main, _, _ := strings.Cut(text, "\n\n")
	for line := range strings.SplitSeq(main, "\n") {
		if key, rest, _ := strings.Cut(line, ": "); strings.EqualFold(key, name) {
			value = rest
		}
	}
	return value
}

// yamlApplicationName returns the name in the first document that has spring: application:. Like the agent, it
// does not know keys with dots. Nodes leave aliases unexpanded, so a file cannot grow in memory by repeating itself.
func yamlApplicationName(content []byte) string {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil || len(document.Content) == 0 {
			return ""
		}
		if application := child(child(document.Content[0], "spring"), "application"); application != nil {
			if name := child(application, "name"); name != nil && name.Kind == yaml.ScalarNode && name.ShortTag() == "!!str" {
				return name.Value
			}
			return ""
		}
	}
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if value := mapping.Content[i+1]; mapping.Content[i].Value == key {
			if value.Kind == yaml.AliasNode {
				return value.Alias
			}
			return value
		}
	}
	return nil
}
