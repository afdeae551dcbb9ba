// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Sending records to Go.
#pragma once

#include "state.h"

// Go reads the ring this long after an urgent record, so another within that time need not wake it.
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

static __always_inline u64 record_size(const struct stack_header *stack, u64 depth) {
    if (depth)
        return sizeof(*stack) + depth * sizeof(struct frame);
    u64 name_size =
        stack->type != RECORD_SAMPLE && stack->key.labels.identity ? stack->identity.name_size : 0;
    return sizeof(*stack) - (name_size < MAX_THREAD_NAME ? MAX_THREAD_NAME - name_size : 0);
}

static __always_inline void count_ring_full(const struct walker *walker) {
    if (!walker->walk->is_retried)
        count_drop(DROP_RING_FULL);
}

// send writes a record to the ring. Waking Go costs as much as ten walks, so it does that only for methods
// and threads that Go has not seen, which may soon be gone, and at a limited rate for urgent records: events,
// and mounted virtual threads, whose objects a GC will move. Other stacks wait for the end of the interval,
// as Go can name them from its caches.
static __noinline bool send(struct walker *walker, enum record_type type) {
    struct walk *walk = walker->walk;
    bool with_event = type == RECORD_EVENT;
    u64 depth = with_event || type == RECORD_STACK ? walk->stack.depth : 0;
    walk->stack.type = with_event ? RECORD_STACK : type;
    u64 waiting = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
    u32 bytes = record_size(&walk->stack, depth) + (with_event ? sizeof(walk->event) : 0);
    if (!dumping && !has_room(&walker->jvm->crowded_bytes, bytes, waiting, ring_bytes)) {
        count_ring_full(walker);
        return false;
    }
    walk->novel = waiting > RING_FILLING;
    if (with_event ? !walk->event.quiet : type != RECORD_SAMPLE) {
        if (with_event || (walk->stack.key.labels.virtual_id && walk->stack.thread)) {
            nanoseconds_t now = bpf_ktime_get_ns();
            walk->novel |= now - last_urgent > DRAIN_DELAY;
            last_urgent = now;
        }
        note_seen(walk, mix(mix(1, walk->stack.key.labels.jvm), walk->stack.key.labels.tid));
        bpf_loop(depth, note_frame, walker, 0);
    }

    u64 flags = walk->novel ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    u64 size = record_size(&walk->stack, depth);
    barrier_var(size);
    if (size > sizeof(walk->stack) + (max_depth + 1) * sizeof(struct frame))
        return false;
    long error = with_event ? bpf_ringbuf_output(&records, &walk->event, sizeof(walk->event) + size, flags)
                            : bpf_ringbuf_output(&records, &walk->stack, size, flags);
    if (error)
        count_ring_full(walker);
    return !error;
}
