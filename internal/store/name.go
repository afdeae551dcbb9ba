// Package store keeps pprof files in a directory, as <service>/<type>-<pid>-<UTC time>.<instance>.pb.gz, and beside them the
// roll-ups and the journals of metrics, events and requests.
package store

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	timeLayout   = "20060102T150405.000Z"
	extension    = ".pb.gz"
	maxTypeBytes = 64
	// suffixLength is that of an instance, and of the random suffix of a name that was taken.
	suffixLength = 8
)

var notWord = regexp.MustCompile(`\W`)

// Name is what a file's name says about its profile.
type Name struct {
	Type model.ProfileType
	model.JVMID
	Start time.Time
}

// ParseName reads a file's base name. It reports false for a name of any other form.
func ParseName(base string) (Name, bool) {
	// A regular expression would take most of the time of listing a day.
	stem, isProfile := strings.CutSuffix(base, extension)
	profileType, rest, _ := strings.Cut(stem, "-")
	pidText, rest, _ := strings.Cut(rest, "-")
	rest, random, hasRandom := strings.Cut(rest, "-")
	if !isProfile || len(rest) < len(timeLayout) || !wordChars.spell(profileType) || !digitChars.spell(pidText) {
		return Name{}, false
	}
	stamp, rest := rest[:len(timeLayout)], rest[len(timeLayout):]
	instance, hasInstance := strings.CutPrefix(rest, ".")
	if rest != "" && (!hasInstance || len(instance) != suffixLength || !hexChars.spell(instance)) ||
		hasRandom && (len(random) != suffixLength || !base32Chars.spell(random)) {
		return Name{}, false
	}
	pid, pidErr := strconv.ParseInt(pidText, 10, 64)
	start, timeErr := time.Parse(timeLayout, stamp)
	// time.Parse also takes a comma for the point, and a sign after it.
	isPlain := stamp[len("20060102T150405")] == '.' && digitChars.spell(stamp[len("20060102T150405."):len(stamp)-1])
	name := Name{Type: model.ProfileType(profileType), JVMID: model.JVMID{PID: pid, Instance: instance}, Start: start}
	return name, pidErr == nil && timeErr == nil && isPlain
}

// charSet says which bytes a part of a name may have.
type charSet [256]bool

var digitChars, hexChars, base32Chars, wordChars = charsOf(`\d`), charsOf(`[0-9a-f]`), charsOf(`[A-Z2-7]`), charsOf(`\w`)

func charsOf(class string) *charSet {
	set, pattern := &charSet{}, regexp.MustCompile(class)
	for b := range byte(utf8.RuneSelf) {
		set[b] = pattern.Match([]byte{b})
	}
	return set
}

// spell reports whether a text is one or more of the set's bytes.
func (s *charSet) spell(text string) bool {
	return text != "" && !slices.ContainsFunc([]byte(text), func(b byte) bool { return !s[b] })
}

func (n Name) stem() string {
	stem := fmt.Sprintf("%.*s-%d-%s", maxTypeBytes, notWord.ReplaceAllString(string(n.Type), "_"), n.PID, n.Start.UTC().Format(timeLayout))
	return strings.TrimSuffix(stem+"."+n.Instance, ".")
}
