// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counting stacks, and sending records to Go.
#pragma once

#include "state.h"

// Go looks at the ring this long after an urgent record, so another within that time need not wake it.
#define DRAIN_DELAY 100000000ULL
#define RING_FILLING (1 << 18)
#define SEEN_SETS 8192
#define SEEN_WAYS 4

// These are tags of the methods, stubs, classes and threads that Go has been told of.
u32 seen[SEEN_SETS][SEEN_WAYS];
nanoseconds_t last_urgent;

static __always_inline void note_seen(struct walk *walk, u64 hash) {
    u32 *set = seen[(hash >> 32) % SEEN_SETS], tag = hash;
    if (set[0] == tag || set[1] == tag || set[2] == tag || set[3] == tag)
        return;
    walk->novel = true;
    set[3] = set[2], set[2] = set[1], set[1] = set[0], set[0] = tag;
}

static long note_frame(u64 depth, struct walker *walker) {
    struct frame *frame = frame_at(walker->walk, depth);
    if (frame && (frame->kind <= FRAME_STUB || frame->kind == FRAME_CLASS))
        note_seen(walker->walk, mix(mix(0, walker->jvm->id), frame->cookie));
    return 0;
}

// Waking Go costs as much as ten walks. So send does it only for what Go has not seen, which may soon be
// gone, and now and then for urgent records: events, and virtual threads, whose objects a GC will move.
// Other stacks wait for the end of the interval, as Go can name them from what it has.
static __noinline bool send(struct walker *walker, struct task_struct *task, bool with_event) {
    struct walk *walk = walker->walk;
    bpf_probe_read_kernel(walk->stack.comm, sizeof(walk->stack.comm), task->comm);
    walk->novel = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > RING_FILLING;
    if (!with_event || !walk->quiet) {
        if (with_event || walk->stack.key.virtual_id) {
            nanoseconds_t now = bpf_ktime_get_ns();
            walk->novel |= now - last_urgent > DRAIN_DELAY;
            last_urgent = now;
        }
        note_seen(walk, mix(mix(1, walk->stack.key.jvm), walk->stack.key.tid));
        bpf_loop(walk->stack.depth, note_frame, walker, 0);
    }

    u64 depth = walk->stack.depth, flags = walk->novel ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    barrier_var(depth);
    if (depth > max_depth + 1)
        return false;
    u64 size = sizeof(walk->stack) + depth * sizeof(struct frame);
    long error = with_event ? bpf_ringbuf_output(&records, &walk->event, sizeof(walk->event) + size, flags)
                            : bpf_ringbuf_output(&records, &walk->stack, size, flags);
    if (error)
        count_drop(DROP_RING_FULL);
    return !error;
}

static long hash_frame(u64 depth, struct walker *walker) {
    u64 *words = (u64 *)frame_at(walker->walk, depth), *hash = &walker->walk->stack.key.stack_hash;
    if (words)
        *hash = mix(mix(*hash, words[0]), words[1]);
    return 0;
}

static __always_inline void *current_counts(void) {
    return generation & 1 ? (void *)&odd_counts : (void *)&even_counts;
}

static __always_inline bool add_to_known(void *counts, const struct sample_key *key, u64 count, u64 value) {
    struct sample_total *total = bpf_map_lookup_elem(counts, key);
    if (total) {
        // A key belongs to one thread, which is sampled in one place at a time, so this needs no atomics.
        total->count += count;
        total->value += value;
    }
    return total;
}

static __always_inline bool add_new(void *counts, const struct sample_key *key, u64 count, u64 value) {
    struct sample_total total = {count, value};
    if (bpf_map_update_elem(counts, key, &total, BPF_NOEXIST) == 0)
        return true;
    count_drop(DROP_COUNTS_FULL);
    return false;
}

// count_stack sends a stack to Go only the first time that its thread shows it in an interval.
static __noinline bool count_stack(struct walker *walker, struct task_struct *task, u64 count, u64 value) {
    struct stack_header *stack = &walker->walk->stack;
    stack->key.stack_hash = stack->depth;
    bpf_loop(stack->depth, hash_frame, walker, 0);
    void *counts = current_counts();
    return add_to_known(counts, &stack->key, count, value) ||
           (send(walker, task, false) && add_new(counts, &stack->key, count, value));
}
