// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The maps and global variables. The loader sizes some of them.
#pragma once

#include "types.h"

const volatile u32 max_depth = 1;
const volatile u32 scratch_slots = 1;
const volatile u32 max_counts = 1, ring_bytes = 1;
// These are the Options Faults, Times, Spans or Endpoints, Dumps, and Blocks.
const volatile bool send_faults, send_times, span_links, dumping, follow_blocks;
// These are the Options Watchpoints and Waits.
const volatile bool watching, sampling_waits;
// These are for tests. The verifier removes the code that they switch off.
const volatile bool capturing, capturing_all, replaying;

// Its low bit selects the counts map that is being filled.
volatile u32 generation;
// The number of programs that are using each counts map. Go empties a map only when it has none.
u32 writers[2];
// counts_added minus counts_collected is the number of entries in the current counts map.
u32 counts_added;
volatile u32 counts_collected;
u64 drops[DROP_KINDS];
// A thread dump is in progress for this JVM. Each of its threads is reported once for each serial number.
volatile u32 dump_jvm, dump_serial;
volatile bool dump_native;

static __always_inline void count_drop(enum drop drop) {
    __sync_fetch_and_add(&drops[drop], 1);
}

// has_room divides a map fairly among the JVMs. Once it is three quarters full, each JVM may add only a
// sixteenth more, so that one very busy JVM cannot crowd out the others.
static __always_inline bool has_room(u32 *taken, u32 wanted, u64 used, u64 size) {
    if (used < size / 4 * 3) {
        // Most calls find 0, and a store would take the JVM's cache line from the other CPUs.
        if (*taken)
            *taken = 0;
        return true;
    }
    return *taken < size / 16 && (*taken += wanted);
}

// Each JVM's entry is in the task storage of its thread-group leader. That needs no PID, so it works across
// PID namespaces, and a process that reuses a PID inherits nothing.
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct jvm);
} jvms SEC(".maps");

struct counts_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1);
    __type(key, struct sample_key);
    __type(value, struct sample_total);
} even_counts SEC(".maps"), odd_counts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, PAGE_SIZE);
} records SEC(".maps");

struct unwind_table {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_INNER_MAP | BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct table_row));
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1024);
    __type(key, u32);
    __array(values, struct unwind_table);
} unwind_tables SEC(".maps");
