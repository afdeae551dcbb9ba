package service

import "strings"

const argfileSpace = " \t\f\r\n"

var argfileEscapes = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t', 'f': '\f'}

// splitArgfile splits an @argfile as the launcher does. A quote ends with its line, and only inside one does a backslash escape.
func splitArgfile(text string) (words []string) {
	var word []byte
	var quote byte
	inWord := false
	for text += "\n"; text != ""; {
		c := text[0]
		text = text[1:]
		switch {
		case c == '\n' || c == '\r' || quote == 0 && strings.IndexByte(argfileSpace, c) >= 0:
			if inWord {
				words = append(words, string(word))
			}
			word, quote, inWord = word[:0], 0, false
		case quote == 0 && c == '#':
			// The launcher drops a word that runs into a comment.
			text, inWord = text[strings.IndexAny(text, "\r\n"):], false
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0 && c == '\\' && (text[0] == '\n' || text[0] == '\r'):
			text = strings.TrimLeft(text, argfileSpace)
		case quote != 0 && c == '\\':
			c, text = text[0], text[1:]
			if argfileEscapes[c] != 0 {
				c = argfileEscapes[c]
			}
			word = append(word, c)
		default:
			word, inWord = append(word, c), true
		}
	}
	return words
}
