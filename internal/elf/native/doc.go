// Package native reads the symbols, notes and unwind tables of x86_64 ELF files, and the
// symbols of the running kernel.
//
// The files are untrusted, so every table has a limit, nothing is decompressed, and names stay in the file until they
// are asked for. That rules out two ready-made parsers. debug/elf's NewFile inflates a compressed section-name table
// and Symbols copies every name, so only that package's record types are used. Delve's .eh_frame parser answers one
// address at a time, running a function's program from its start for each, and panics on truncated programs; we need
// all rows in linear time.
package native
