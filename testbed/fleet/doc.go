// Package fleet sends real JVMs' data through contrib's clickhouse and elasticsearch exporters, each of which
// is a module of its own. What is expected comes from the pprof files of the same batches. `make test-fleet` runs it.
package fleet
