package discovery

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
	// options are those before the main class. The rest belong to the application.
	options []string
	// main is the class, jar, module or source file as given, and name is its short form.
	main, name string
	// saysWhere is whether an option such as -jar or -cp says where the code is.
	saysWhere bool
}

func parseLaunch(arguments []string) launch {
	var l launch
	var jar, source, argfile bool
	for i := 0; i < len(arguments); i++ {
		argument := arguments[i]
		option, value, hasValue := strings.Cut(argument, "=")
		switch {
		case option == "-m" || option == "--module":
			if !hasValue && i+1 < len(arguments) {
				value = arguments[i+1]
			}
			l.main, l.name, l.saysWhere = value, value[strings.LastIndexByte(value, '/')+1:], true
			return l
		case strings.HasPrefix(argument, "-"):
			l.options = append(l.options, argument)
			jar = jar || option == "-jar"
			source = source || option == "--source"
			l.saysWhere = l.saysWhere || jar || option == "-cp" || option == "-classpath" || option == "--class-path"
			if slices.Contains(optionsWithValue, argument) {
				i++
			}
		case strings.HasPrefix(argument, "@"):
			argfile = true
		case argument == "":
			return l
		case jar:
			l.main, l.name = argument, strings.TrimSuffix(path.Base(argument), ".jar")
			return l
		case source || strings.HasSuffix(argument, ".java"):
			l.main, l.name = argument, strings.TrimSuffix(path.Base(argument), ".java")
			return l
		case argfile && !conventionalClass.MatchString(argument):
			// The file may have named the main class, and then this is the application's own business.
			return l
		default:
			l.main = strings.ReplaceAll(argument, "/", ".")
			l.name = l.main
			return l
		}
	}
	return l
}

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
