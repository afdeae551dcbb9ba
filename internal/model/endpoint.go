package model

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// OtherEndpoints is the endpoint of the requests whose names did not fit a limit.
const OtherEndpoints = "[other]"

// MaxEndpointLength is the number of characters after which an endpoint's name is cut.
const MaxEndpointLength = 120

const anyID = "{id}"

var (
	// variable matches a route's variable, such as {id}, {*rest} or {id:[0-9]{4}}, and captures its name.
	variable = regexp.MustCompile(`\{\s*(\*?\w+)\s*(?::(?:[^{}]|\{[^{}]*\})*)?\}`)
	segment  = regexp.MustCompile(`[^/ ]+`)
	origin   = regexp.MustCompile(`[a-zA-Z]+://[^/ ]*`)
	// version matches the start of a segment such as v2, v1.1 or v1beta2.
	version    = regexp.MustCompile(`\b[vV]\d{1,2}(\.\d{1,2}|(alpha|beta)\d?)?\b`)
	camelPart  = regexp.MustCompile(`[A-Z]*[a-z]+|[A-Z]+`)
	consonants = regexp.MustCompile(`[b-df-hj-np-tv-xz]{7}|[B-DF-HJ-NP-TV-XZ]{7}`)

	wordsWithDigits = []string{"a11y", "base64", "i18n", "l10n", "sha256", "x509"}
)

// EndpointName returns the endpoint for a span's name, which may be a URL where it should be a route. It drops the host, the
// query and the patterns of variables, replaces each segment that looks like an id with {id}, and cuts a long name.
// An id that looks like a word cannot be told from one.
func EndpointName(spanName string) string {
	name := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, spanName)
	name = origin.ReplaceAllString(variable.ReplaceAllString(name, "{$1}"), "")
	if at := strings.IndexAny(name, "?#;"); at >= 0 && strings.Contains(name[:at], "/") {
		name = name[:at]
	}
	name = strings.TrimSpace(segment.ReplaceAllStringFunc(name, func(part string) string {
		if looksLikeID(part) {
			return anyID
		}
		return part
	}))
	if runes := []rune(name); len(runes) > MaxEndpointLength {
		start := string(runes[:MaxEndpointLength-1])
		return start[:strings.LastIndexAny(start, "/ .")+1] + "…"
	}
	return name
}

func looksLikeID(segment string) bool {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }
	segment = version.ReplaceAllString(segment, "")
	return strings.ContainsAny(segment, "@%=+\"'") || hasRandomCase(segment) || slices.ContainsFunc(strings.FieldsFunc(segment, isSeparator), isNoWord)
}

// isNoWord judges a run of letters and digits. A word may have one digit, as oauth2 does.
func isNoWord(run string) bool {
	const longest, shortHex, longHex = 64, 3, 8
	var letters, digits int
	for _, r := range run {
		if unicode.IsNumber(r) {
			digits++
		} else {
			letters++
		}
	}
	switch {
	case slices.Contains(wordsWithDigits, strings.ToLower(run)):
		return false
	case letters == 0 || digits > 1 || letters > longest:
		return true
	case strings.Trim(run, "0123456789abcdefABCDEF") == "":
		return letters >= longHex || digits == 1 && letters >= shortHex
	default:
		return consonants.MatchString(run)
	}
}

// hasRandomCase reports whether text is no name in camel case, since several of its parts could not be words.
func hasRandomCase(text string) bool {
	const several = 3
	odd := 0
	for _, part := range camelPart.FindAllString(text, -1) {
		mixed := len(part) > 2 && unicode.IsUpper(rune(part[1])) && strings.ToUpper(part) != part
		if len(part) == 1 || mixed || !strings.ContainsAny(part, "aeiouyAEIOUY") {
			odd++
		}
	}
	return odd >= several && strings.ToLower(text) != text
}
