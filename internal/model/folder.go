package model

import (
	"regexp"
	"strings"
)

var (
	// numbered matches a word with a small number, as in disk12 or java-21-openjdk-amd64, and a device such as nvme0n1.
	numbered = regexp.MustCompile(`^(?:nvme\dn\d(?:p\d)?|([A-Za-z]*)\d{1,2})$`)
	wordRun  = regexp.MustCompile(`[\pL\pN]+`)
	// leadingWord matches the start of a name such as spark-7f3a or tomcat.8080.51.
	leadingWord = regexp.MustCompile(`^\.?[a-z]{3,}[-_.]`)
)

// FolderSegment returns the name of one folder in a path, with {id} for what looks like an id. The rules are those of
// EndpointName, but small numbers stay, since they tell disks and versions apart, and so does a word before the id.
func FolderSegment(name string) string {
	if isShortWord(name) || !looksLikeID(withoutSmallNumbers(name)) {
		return name
	}
	word := leadingWord.FindString(name)
	if strings.ContainsAny(name, "@%") || looksLikeID(word) {
		return anyID
	}
	return word + anyID
}

// isShortWord spares most names the other tests, which no such word fails.
func isShortWord(name string) bool {
	const longest = 6
	return len(name) <= longest && !strings.ContainsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
}

// withoutSmallNumbers leaves a name with many digits as it is, since small numbers can add up to a date or an address.
func withoutSmallNumbers(name string) string {
	const maxDigits = 4
	digits := 0
	for _, r := range name {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	if digits == 0 || digits > maxDigits {
		return name
	}
	return wordRun.ReplaceAllStringFunc(name, func(run string) string { return numbered.ReplaceAllString(run, "$1") })
}
