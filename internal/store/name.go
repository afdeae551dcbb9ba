// Package store keeps pprof files in a directory, as <service>/<type>-<pid>-<UTC time>.<instance>.pb.gz, and beside them the
// roll-ups and the journals of metrics, events and requests.
package store

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	timeLayout = "20060102T150405.000Z"
	extension  = ".pb.gz"
	// maxFolderBytes leaves room for a hash under the smallest common limit on a name, eCryptfs's 143 bytes.
	maxFolderBytes = 120
	maxTypeBytes   = 64
	// suffixLength is that of an instance, and of the random suffix of a name that was taken.
	suffixLength   = 8
	unknownService = "unknown_service"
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

// folderOf makes one harmless path element of any service name, and different ones of different names.
func folderOf(service string) string {
	if service == "" {
		return unknownService
	}
	var folder strings.Builder
	for i := 0; i < len(service); {
		if folder.Len() >= maxFolderBytes {
			hash := sha256.Sum256([]byte(service))
			return fmt.Sprintf("%s~%x", folder.String(), hash[:5])
		}
		r, size := utf8.DecodeRuneInString(service[i:])
		if unicode.IsPrint(r) && r != utf8.RuneError && !strings.ContainsRune(`/\%`, r) && (i > 0 || r != '.' && r != '-') {
			folder.WriteRune(r)
		} else {
			for _, b := range []byte(service[i : i+size]) {
				fmt.Fprintf(&folder, "%%%02X", b)
			}
		}
		i += size
	}
	return folder.String()
}

// ServiceOf returns the service name that a folder stands for, for display. What could not be
// shown stays escaped.
func ServiceOf(folder string) string {
	service, err := url.PathUnescape(folder)
	if err != nil || !isShown(service) {
		return folder
	}
	return service
}

// joiners are invisible, but are part of emoji and of words in several scripts: the two zero-width joiners, and the tags of flags.
var joiners = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x200c, Hi: 0x200d, Stride: 1}}, R32: []unicode.Range32{{Lo: 0xe0020, Hi: 0xe007f, Stride: 1}}}

// isShown reports whether a name is text without control characters.
func isShown(name string) bool {
	return utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(joiners, r) })
}
