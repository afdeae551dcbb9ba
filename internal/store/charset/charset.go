// Package charset checks the parts of a file's name, far more quickly than a regular expression does.
package charset

import (
	"regexp"
	"slices"
	"unicode/utf8"
)

// Set says which bytes a text may have.
type Set [256]bool

// Of returns the ASCII characters of a regular expression's class.
func Of(class string) *Set {
	set, pattern := &Set{}, regexp.MustCompile(class)
	for b := range byte(utf8.RuneSelf) {
		set[b] = pattern.Match([]byte{b})
	}
	return set
}

// Spells reports whether a text is one or more of the set's bytes.
func (s *Set) Spells(text string) bool {
	return text != "" && !slices.ContainsFunc([]byte(text), func(b byte) bool { return !s[b] })
}
