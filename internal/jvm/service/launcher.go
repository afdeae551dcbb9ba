package service

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// optionsWithValue are the launcher's options whose value is the next argument.
var optionsWithValue = []string{
	"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules",
	"--limit-modules", "--add-exports", "--add-opens", "--add-reads", "--patch-module",
	"--enable-native-access", "-d", "--describe-module", "--source",
}

// conventionalClass is a class name whose last part starts with a capital.
var conventionalClass = regexp.MustCompile(`^(?:[\pL\pN_$]+\.)*\p{Lu}[\pL\pN_$]*$`)

// launch is what the java launcher makes of its arguments.
type launch struct {
	// options are those before the main class, and operands those after it, which belong to the application.
	options, operands []string
	// main is the class, jar, module or source file as given, and name is its short form.
	main, name string
	isJar      bool
	classPath  string
	// saysWhere is whether an option such as -jar or -cp says where the code is.
	saysWhere bool
}

func parseLaunch(arguments []string, files *files) launch {
	var l launch
	var jar, source bool
	words := launcherWords{rest: arguments, files: files}
	for l.main == "" {
		argument := words.next()
		option, value, hasValue := strings.Cut(argument, "=")
		module := option == "-m" || option == "--module"
		if !hasValue && (module || slices.Contains(optionsWithValue, option)) {
			value = words.next()
		}
		switch {
		case module:
			l.main, l.name, l.saysWhere = value, value[strings.LastIndexByte(value, '/')+1:], true
		case strings.HasPrefix(argument, "-"):
			l.options = append(l.options, argument)
			jar = jar || option == "-jar"
			source = source || option == "--source"
			words.literal = words.literal || option == "--disable-@files"
			if option == "-cp" || option == "-classpath" || option == "--class-path" {
				l.classPath, l.saysWhere = value, true
			}
			l.saysWhere = l.saysWhere || jar
		case words.unread(argument):
			words.missed = true
		case argument == "":
			return l
		case jar:
			l.main, l.name, l.isJar = argument, strings.TrimSuffix(path.Base(argument), ".jar"), true
		case source || strings.HasSuffix(argument, ".java"):
			l.main, l.name = argument, strings.TrimSuffix(path.Base(argument), ".java")
		case words.missed && !conventionalClass.MatchString(argument):
			// An unreadable @file may have named the main class. This word would then be an application argument.
			return l
		default:
			l.main = strings.ReplaceAll(argument, "/", ".")
			l.name = l.main
		}
	}
	l.operands = slices.Concat(words.fromFile, words.rest)
	return l
}

// launcherWords gives the launcher's arguments with their @argfiles filled in.
type launcherWords struct {
	files          *files
	fromFile, rest []string
	// literal is set once files are turned off, and missed once one could not be read.
	literal, missed bool
}

// next returns "" at the end. An @argfile that cannot be read is returned as it is.
func (w *launcherWords) next() (word string) {
	for len(w.fromFile) == 0 {
		if len(w.rest) == 0 {
			return ""
		}
		word, w.rest = w.rest[0], w.rest[1:]
		if !w.unread(word) || strings.HasPrefix(word, "@@") {
			return word
		}
		text := w.files.read(word[1:], maxArgfileBytes)
		if text == nil {
			return word
		}
		w.fromFile = splitArgfile(string(text))
	}
	word, w.fromFile = w.fromFile[0], w.fromFile[1:]
	return word
}

func (w *launcherWords) unread(word string) bool { return !w.literal && strings.HasPrefix(word, "@") }

// splitOptions splits a variable such as JAVA_TOOL_OPTIONS at white space outside of quotes.
func splitOptions(text string) []string {
	var options []string
	var option strings.Builder
	var quote rune
	for _, r := range text + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 || r > unicode.MaxASCII || !unicode.IsSpace(r):
			option.WriteRune(r)
		case option.Len() > 0:
			options = append(options, option.String())
			option.Reset()
		}
	}
	return options
}
