// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Allocation: how many bytes an object that missed its TLAB stands for, and which object a watchpoint found.
#pragma once

#include "counts.h"
#include "walk.h"

enum alloc_argument {
    ALLOC_CLASS,
    ALLOC_SIZE,
    ALLOC_RETIRED,
    ALLOC_TLAB_START,
    ALLOC_TLAB_END,
    ALLOC_NEW_TLAB
};

// A thread is in a loop when this many TLAB refills in a row were caused by this few combinations of class
// and size.
#define REPEATED_REFILLS 16
#define RECENT_SHAPES 4

// The byte counts are values of the JVM's own count for the thread, which has no TLAB waste in it.
struct thread_allocation {
    u64 attachment;
    // Samples already account for the bytes up to counted. The thread can allocate up to limit without
    // hitting a probe.
    u64 counted, limit;
    u32 shapes[RECENT_SHAPES], repeats;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_allocation);
} thread_allocations SEC(".maps");

// share_of returns how many of the bytes that were allocated without a probe hit are attributed to the object
// that did not fit the TLAB. An object of that size is sampled only if it starts in the TLAB's last `size`
// bytes, so those bytes are left for the smaller objects that are sampled later. Leaving all of them is
// unbiased for a rare size, and leaving half for a common one. This leaves an amount in between.
static __always_inline u64 share_of(u64 unsampled, u64 size) {
    return unsampled > size ? unsampled - size + (unsampled - size) * size / unsampled / 3 : 0;
}

// count_unseen counts bytes whose class and stack are not known.
static __always_inline void count_unseen(struct walker *walker, struct task_struct *task, struct site *site,
                                         u64 bytes) {
    struct walk *walk = walker->walk;
    name_task(walk, task);
    walk->stack.key.labels.purpose = PURPOSE_ALLOC;
    append_marker(walk, MARKER_UNSEEN_ALLOCATION);
    count_stack(walker, 0, bytes);
    walk->stack.depth = 0;
    __sync_fetch_and_add(&site->weight, bytes);
}

// note_refill tells Go about a thread that runs in a loop, whose TLAB refills may all come at the same
// allocation.
static __noinline int note_refill(struct walker *walker, struct site *site,
                                  struct thread_allocation *thread) {
    struct event_header *event = &walker->walk->event;
    u32 shape = mix(event->arguments[ALLOC_CLASS], event->arguments[ALLOC_SIZE]), *recent = thread->shapes;
    if (shape != recent[0] && shape != recent[1] && shape != recent[2] && shape != recent[3]) {
        recent[3] = recent[2], recent[2] = recent[1], recent[1] = recent[0], recent[0] = shape;
        thread->repeats = 0;
    } else if (++thread->repeats >= REPEATED_REFILLS && site->emit &&
               (s64)(event->end - site->last_sent) > (s64)walker->jvm->loop_notice_period) {
        site->last_sent = event->end;
        walker->walk->event.quiet = false;
        name_task(walker->walk, bpf_get_current_task_btf());
        send(walker, RECORD_EVENT);
    }
    return 0;
}

// alloc_weight returns the bytes that a sampled object represents: its own, and a share of those that fitted
// a TLAB.
static __always_inline u64 alloc_weight(struct walker *walker, struct task_struct *task, struct site *site) {
    const u64 *argument = walker->walk->event.arguments;
    u64 size = argument[ALLOC_SIZE];
    u64 allocated = argument[ALLOC_RETIRED] + argument[ALLOC_TLAB_END] - argument[ALLOC_TLAB_START];
    struct thread_allocation *thread =
        bpf_task_storage_get(&thread_allocations, task, NULL, size ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
    if (!thread || allocated < size)
        return size;
    u64 before = allocated - size, attachment = (u64)site->attachments << 32 | site->pair;
    // A native thread that attaches to the JVM a second time counts from 0 again.
    if (thread->attachment != attachment || thread->counted > allocated)
        thread->attachment = attachment, thread->counted = thread->limit = before;
    // No object follows the last TLAB of a thread that ends. And JDK 8's interpreter and C1 code can take
    // memory from eden themselves, and pass no probe.
    u64 seen_up_to = size ? thread->limit : thread->counted;
    if (before > seen_up_to) {
        count_unseen(walker, task, site, before - seen_up_to);
        thread->counted += before - seen_up_to;
        thread->limit = before;
    }
    thread->limit = argument[ALLOC_NEW_TLAB] ? before + argument[ALLOC_NEW_TLAB] : thread->limit + size;
    u64 weight = size + (before > thread->counted ? share_of(before - thread->counted, size) : 0);
    thread->counted += weight;
    if (argument[ALLOC_NEW_TLAB])
        note_refill(walker, site, thread);
    return weight;
}

// unwinder/watchpoint.go explains these.
enum watch_argument {
    WATCH_RETIRED,
    WATCH_TLAB_START,
    WATCH_TLAB_TOP,
    WATCH_ADDRESS,
    WATCH_SIZE,
    WATCH_CLASS
};

// try_object tests whether a register points to the TLAB's newest object, with its header complete.
static long try_object(u64 reg, struct walker *walker) {
    const struct object_fields *fields = &walker->jvm->layout.fields;
    u64 *argument = walker->walk->event.arguments;
    address_t object = walker->walk->reg[reg & (REGISTERS - 1)];
    // A write to the first word comes before that of the class, which is then still an earlier object's.
    if (object < argument[WATCH_TLAB_START] || object >= argument[WATCH_ADDRESS] || object % WORD)
        return 0;
    address_t klass = follow(walker, READ_KLASS, object);
    s32 helper = read_u32(walker, klass + fields->layout_helper);
    u64 size = helper & ~(WORD - 1);
    if (helper < 0)
        size = (u8)(helper >> 16) + ((u64)read_u32(walker, object + fields->array_length) << (helper & 3));
    if (!helper || argument[WATCH_TLAB_TOP] - (object + size) >= 2 * WORD)
        return 0;
    argument[WATCH_SIZE] = argument[WATCH_TLAB_TOP] - object;
    argument[WATCH_CLASS] = klass;
    return 1;
}

// find_watched_object finds the size and class of the object that is being initialised, or leaves them 0.
static __noinline int find_watched_object(struct walker *walker) {
    bpf_loop(REGISTERS, try_object, walker, 0);
    // Most registers hold no object, so a failed read here is no reason to page anything in.
    walker->walk->absent = 0;
    return 0;
}
