// Package debugfiles tests a stripped libjvm whose symbols lie apart from it.
package debugfiles
