package model

import (
	"regexp"
	"slices"
	"strings"
)

// Method is a Java method's full name, such as java.lang.Thread.run.
type Method string

// Short returns the name without its package, such as Thread.run.
func (m Method) Short() string {
	class := string(m[:max(strings.LastIndexByte(string(m), '.'), 0)])
	return string(m[strings.LastIndexByte(class, '.')+1:])
}

// Simple returns the name without its class.
func (m Method) Simple() string { return string(m[strings.LastIndexByte(string(m), '.')+1:]) }

// lambdaBody matches the names that javac, scalac and kotlinc give the body of a lambda, with the enclosing method's.
var lambdaBody = regexp.MustCompile(`^(?:lambda|\$anonfun)\$([^$]+)\$.+$|^([^$]+)\$lambda[$-].+$`)

// InSource is Short, but gives a lambda the name of the method in which it was written. One in main keeps its own, as it
// is usually the body of another thread.
func (m Method) InSource() string {
	name := lambdaBody.ReplaceAllString(m.Simple(), "$1$2")
	if name == "main" {
		return m.Short()
	}
	return strings.TrimSuffix(m.Short(), m.Simple()) + name
}

// InJDK reports whether the method is in one of the JDK's packages.
func (m Method) InJDK() bool {
	return slices.ContainsFunc([]string{"java.", "javax.", "jdk.", "sun.", "com.sun."}, func(prefix string) bool { return strings.HasPrefix(string(m), prefix) })
}

// IsLambdaClass reports whether the method is of a class that the JVM made for a lambda, and so is in no source.
func (m Method) IsLambdaClass() bool { return strings.Contains(string(m), "$$Lambda") }

// TakesFromQueue reports whether the method is named like one that takes the next item from a queue.
func (m Method) TakesFromQueue() bool {
	class, name, _ := strings.Cut(m.Short(), ".")
	return (strings.HasSuffix(class, "Queue") || strings.HasSuffix(class, "Deque")) && (strings.HasPrefix(name, "take") || strings.HasPrefix(name, "poll"))
}

// Borrows reports whether the method is named like one that takes a resource from a pool, which often is a queue too.
func (m Method) Borrows() bool {
	name := strings.ToLower(m.Simple())
	return slices.ContainsFunc([]string{"borrow", "getconnection", "acquire", "lease", "checkout"}, func(word string) bool {
		return strings.HasPrefix(name, word)
	})
}

// Caller names a stack for people: of its methods, which are listed innermost first, the first that is neither the JDK's
// nor a library's plumbing. It is empty if there are no methods.
func Caller(methods []Method) string {
	isPlumbing := func(m Method) bool {
		return m.InJDK() || strings.Contains(string(m), ".util.") || strings.Contains(m.Short(), "Stream.")
	}
	for _, skip := range []func(Method) bool{isPlumbing, Method.InJDK, func(Method) bool { return false }} {
		for _, m := range methods {
			if !skip(m) {
				return m.InSource()
			}
		}
	}
	return ""
}

// Methods returns a stack's Java methods, innermost first, without those of the classes made for lambdas.
func (s Stack) Methods() (methods []Method) {
	for _, location := range s {
		for _, line := range location.Lines {
			if method := Method(line.Function.Name); line.Function.Java && !method.IsLambdaClass() {
				methods = append(methods, method)
			}
		}
	}
	return methods
}
