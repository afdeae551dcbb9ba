package model

import "regexp"

var (
	uuidPattern  = regexp.MustCompile(`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`)
	hexIDPattern = regexp.MustCompile(`\b[0-9a-f]*\d[0-9a-f]*\b`)
	// attemptPattern matches how Spark names a worker after its task and stage.
	attemptPattern = regexp.MustCompile(`\b(task|stage) \d+\.\d+\b`)
	// lastNumberPattern does not match a digit within a word, as in "C2 Compiler" or "G1 Service".
	lastNumberPattern = regexp.MustCompile(`(?:\d+([^\w*]*)|\b\d+\b([^\d*]*))$`)
)

// ThreadPool returns the name that a thread shares with the others of its pool, such as http-nio-8080-exec-*.
// A * replaces each UUID or other long id, and the last number. Earlier numbers stay, since they tell pools apart.
func ThreadPool(thread string) string {
	const minIDLength = 6
	pool := uuidPattern.ReplaceAllLiteralString(attemptPattern.ReplaceAllString(thread, "$1 *"), "*")
	pool = hexIDPattern.ReplaceAllStringFunc(pool, func(word string) string {
		if len(word) < minIDLength {
			return word
		}
		return "*"
	})
	return lastNumberPattern.ReplaceAllString(pool, "*$1$2")
}
