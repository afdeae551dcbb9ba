// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The waits of unmounted virtual threads, which the scheduler never sees. Go chooses some threads and reads
// their states. This adds the stack, span and peer of each, and sends it like any other wait under way. Its
// record has no tid.
#pragma once

#include "unmounted.h"
#include "waits.h"

struct unmounted_waits unmounted_waits;

// still_waits reports whether a thread is in the wait in which Go found it.
static __noinline bool still_waits(struct walker *walker, const struct unmounted_wait *asked) {
    for (int i = 0; i < MAX_WITNESSES; i++) {
        const struct witness *witness = &asked->witnesses[i];
        if (witness->address && read_u32(walker, witness->address) != witness->value)
            return false;
    }
    return true;
}

static __always_inline void label_unmounted(struct walker *walker, const struct unmounted_wait *asked) {
    struct labels *labels = &walker->walk->stack.key.labels;
    __builtin_memset(labels, 0, sizeof(*labels));
    labels->jvm = walker->jvm->id, labels->virtual_id = asked->thread.id;
    labels->status = asked->status, labels->purpose = PURPOSE_OFF_CPU;
}

static long check_held_unmounted(u64 index, struct walker *walker) {
    const struct waits *waits = &walker->jvm->waits;
    // A monitor that is owned by a JavaThread keeps its virtual thread mounted.
    if (!waits->contended[index % MAX_CONTENDED_LOCKS].klass && !waits->layout.owner_is_id)
        return 0;
    return check_held(index, walker);
}

// describe_unmounted starts the record of a wait, up to its span and stack.
static __noinline int describe_unmounted(struct walker *walker, const struct unmounted_wait *asked) {
    struct walk *walk = walker->walk;
    struct wait_record *wait = &walk->wait;
    struct waits *waits = &walker->jvm->waits;
    __builtin_memset(wait, 0, __builtin_offsetof(struct wait_record, detail));
    wait->end = unmounted_waits.moment, wait->open = true, wait->kind = asked->kind;
    wait->slept = wait->whole = asked->slept, wait->slept_weight = asked->weight;
    label_unmounted(walker, asked);
    walk->stack.virtual_object = asked->thread.object;
    walk->stack.depth = walk->absent = 0;
    if (read_word(walker, asked->thread.object + walker->jvm->layout.thread.java_id) == asked->thread.id)
        read_identity(walker);

    if (asked->socket) {
        wait->kind = describe_descriptor(walker, walker->remote, asked->socket);
        if (wait->kind == WAIT_FILE)
            wait->kind = WAIT_OTHER, wait->detail_length = 0;
    } else if (asked->lock) {
        append_class(walker, asked->klass ?: monitor_class(walker, asked->lock));
        if (asked->klass && is_lock(walker, asked->lock, asked->klass))
            wait->kind = WAIT_LOCK;
    }
    if (wait->kind == WAIT_LOCK || wait->kind == WAIT_MONITOR)
        wait->lock = asked->lock;
    if (wait->lock && waits->owners) {
        walk->lock.address = wait->lock, walk->lock.klass = asked->klass;
        walk->lock.pauses = pause_count(walker), walk->lock.seen = waits->last_long_contention = wait->end;
        note_contended(waits, &walk->lock);
    }
    return 0;
}

// lose_unmounted keeps only the time and class of a wait that has ended meanwhile. The rest may be the next
// one's.
static __noinline int lose_unmounted(struct walker *walker, const struct unmounted_wait *asked) {
    struct walk *walk = walker->walk;
    struct wait_record *wait = &walk->wait;
    u64 identity = walk->stack.key.labels.identity;
    label_unmounted(walker, asked);
    walk->stack.key.labels.identity = identity;
    wait->detail_length = wait->held[0] = wait->held[1] = walk->absent = 0;
    // Only its frames could have told a sleep from a park.
    if (wait->kind == WAIT_PARK && !asked->lock)
        wait->kind = WAIT_OTHER;
    return lose_frozen(walk);
}

static long sample_unmounted(u64 turn, struct walker *walker) {
    struct walk *walk = walker->walk;
    u64 index = unmounted_waits.done;
    barrier_var(index);
    if (index >= unmounted_waits.count || index >= MAX_UNMOUNTED_WAITS)
        return 1;
    struct unmounted_wait *asked = &unmounted_waits.waits[index];
    describe_unmounted(walker, asked);
    if (is_recent(walker->jvm->waits.last_contention, walk->wait.end))
        bpf_loop(MAX_CONTENDED_LOCKS, check_held_unmounted, walker, 0);
    walk->absent = 0;
    asked->lost = !still_waits(walker, asked) || !read_span(walker);
    walk->absent = 0;
    append_unmounted(walker, &asked->thread);
    // A pause would cost every thread its stack, and a crowd of idle ones would then seem to be stuck.
    if (pause_count(walker) != unmounted_waits.pauses)
        return 1;
    if (asked->lost || walk->frozen.lost || !still_waits(walker, asked)) {
        asked->lost = true;
        lose_unmounted(walker, asked);
    }
    if (!send_wait(walker))
        count_lost(walker, PURPOSE_OFF_CPU, 0, asked->weight);
    asked->stack = walk->stack.key.stack;
    asked->busy = in_request(&walk->stack.key.labels) || walk->wait.held[0];
    asked->sampled = walk->stack.key.labels.sampled;
    unmounted_waits.done++;
    return 0;
}

static __always_inline void sample_unmounted_batch(struct walker *walker) {
    struct walk *walk = walker->walk;
    __builtin_memset(walk->stack.comm, 0, sizeof(walk->stack.comm));
    walk->stack.thread = walk->stack.java_thread = walk->stack_high = 0;
    walk->java_only = true;
    bpf_loop(MEMO_SIZE, forget, walker, 0);
    bpf_loop(MAX_UNMOUNTED_WAITS, sample_unmounted, walker, 0);
    unmounted_waits.count = 0;
}
