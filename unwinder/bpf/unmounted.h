// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The stacks of virtual threads that are not mounted. Go finds their objects, and asks for a batch at a time.
#pragma once

#include "places.h"
#include "walk.h"

// The JVM that the current batch belongs to. Go repeats the pass until all its threads are walked.
volatile u32 unmounted_jvm;
struct unmounted_batch unmounted_batch;

// This has a stack record for each thread, in order. The loader gives it room only when it is used.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 20);
} unmounted_stacks SEC(".maps");

struct memo unmounted_memo;

static long forget(u64 index, struct walker *walker) {
    unmounted_memo.blobs[index % MEMO_SIZE] = (struct blob){};
    unmounted_memo.methods[index % MEMO_SIZE].address = 0;
    return 0;
}

static long unmounted_step(u64 step, struct walker *walker) {
    begin_step(walker->walk);
    if (walker->walk->phase == PHASE_CHUNKS)
        chunk_step(walker);
    else
        frozen_step(walker, &unmounted_memo);
    return end_step(walker);
}

// append_unmounted appends the frames of a thread that is still at its address, or else a marker.
static __always_inline void append_unmounted(struct walker *walker, const struct unmounted_thread *thread) {
    const struct layout *layout = &walker->jvm->layout;
    struct walk *walk = walker->walk;
    walk->phase = PHASE_CHUNKS;
    walk->frozen = (struct frozen){.pauses = pause_count(walker), .beneath = ALL_FRAMES};
    begin_frozen(walk, thread->object + layout->continuation.chunks.of_virtual_thread);
    if (read_word(walker, thread->object + layout->thread.java_id) != thread->id)
        lose_frozen(walk);
    else
        bpf_loop(max_depth + EXTRA_STEPS, unmounted_step, walker, 0);
    if (walk->phase != PHASE_DONE)
        lose_frozen(walk);
    walk->absent = 0;
}

static long walk_unmounted(u64 turn, struct walker *walker) {
    struct walk *walk = walker->walk;
    u64 index = unmounted_batch.done;
    barrier_var(index);
    if (index >= unmounted_batch.count || index >= MAX_UNMOUNTED)
        return 1;
    walk->stack.depth = 0;
    append_unmounted(walker, &unmounted_batch.threads[index]);
    if (!send_places(walk, &unmounted_stacks))
        return 1;
    u64 depth = walk->stack.depth;
    barrier_var(depth);
    if (depth > max_depth + 1 ||
        bpf_ringbuf_output(&unmounted_stacks, &walk->stack,
                           sizeof(walk->stack) + depth * sizeof(struct frame), BPF_RB_NO_WAKEUP))
        return 1;
    unmounted_batch.done++;
    return 0;
}

static __always_inline void walk_unmounted_batch(struct walker *walker) {
    struct walk *walk = walker->walk;
    walk->stack.type = RECORD_STACK;
    walk->stack.thread = walk->stack.key.labels.identity = 0;
    walk->java_only = true;
    walk->for_dump = true;
    bpf_loop(MEMO_SIZE, forget, walker, 0);
    bpf_loop(MAX_UNMOUNTED, walk_unmounted, walker, 0);
    unmounted_jvm = 0;
}
