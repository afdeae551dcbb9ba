// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which hits of a probe become samples of a profile, and what each stands for.
#pragma once

#include "counts.h"
#include "memory.h"

#define WALK_WINDOW 100000000LL
// Starting and counting a walk costs about as much as this many frames.
#define WALK_OVERHEAD 4

// relax makes walks commoner after a window that had few.
static __always_inline void relax(struct site *site, nanoseconds_t now) {
    // Another CPU may have started a window since our clock was read.
    s64 age = now - site->window_start;
    if (age <= WALK_WINDOW)
        return;
    if (age > 10 * WALK_WINDOW)
        site->interval /= 16, site->run_left = 0;
    else if (site->window_frames * WALK_WINDOW < (u64)site->frames_per_window * age / 2)
        site->interval -= (site->interval + 3) / 4;
    site->window_start = now;
    site->window_frames = 0;
}

// one_of_a_run limits the walks at a site whose hits all weigh the same. It keeps one hit at random from each
// run of them, and returns the run's length for it. Unlike thin_out, that leaves no chance in the total,
// but for the rare hits of two CPUs at one moment.
__noinline u64 one_of_a_run(struct site *site, nanoseconds_t now) {
    if (!site)
        return 0;
    relax(site, now);
    if (site->run_left <= 0) {
        u32 length = site->interval ?: 1;
        site->run = site->run_left = length;
        site->run_pick = bpf_get_prandom_u32() % length;
    }
    return --site->run_left == site->run_pick ? site->run : 0;
}

// thin_out limits the walks at a site. It keeps a hit with probability weight / interval, and returns the
// weight that the hit then stands for, or 0. That is unbiased whatever the interval is, so CPUs may race
// here.
__noinline u64 thin_out(struct site *site, u64 weight, nanoseconds_t now) {
    if (!site)
        return 0;
    relax(site, now);
    u64 interval = site->interval;
    if (weight < interval) {
        if (((u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % interval >= weight)
            return 0;
        weight = interval;
    }
    return weight;
}

// note_walk makes later walks rarer when a window has had its limit of frames. Deep stacks thus get fewer.
static __always_inline void note_walk(struct site *site, u32 depth, u64 weight) {
    site->window_frames += WALK_OVERHEAD + depth;
    if (site->window_frames > site->frames_per_window) {
        site->interval = site->interval ? site->interval + site->interval / 2 + 1 : weight;
        site->window_frames = site->frames_per_window / 2;
    }
}

enum alloc_argument {
    ALLOC_CLASS,
    ALLOC_SIZE,
    ALLOC_RETIRED,
    ALLOC_TLAB_START,
    ALLOC_TLAB_END,
    ALLOC_NEW_TLAB
};

// These are values of the JVM's own count of the bytes that a thread has allocated, which has no TLAB waste
// in it.
struct thread_allocation {
    u64 probe;
    // Samples stand for the bytes up to counted. The thread can allocate up to limit without hitting a probe.
    u64 counted, limit;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_allocation);
} thread_allocations SEC(".maps");

// share_of says how many of the bytes that were allocated without a hit are counted for the object that did
// not fit the TLAB. An object of that size is sampled if it starts in the last `size` bytes, so those are
// left to the smaller objects that are sampled later. Leaving all of them is unbiased for a rare size, and
// leaving half for a common one; this leaves an amount in between.
static __always_inline u64 share_of(u64 unsampled, u64 size) {
    return unsampled > size ? unsampled - size + (unsampled - size) * size / unsampled / 3 : 0;
}

// alloc_weight returns the bytes that an object stands for: its own, and a share of those that fitted a TLAB.
static __always_inline u64 alloc_weight(struct walker *walker, struct task_struct *task,
                                        const struct site *site) {
    struct walk *walk = walker->walk;
    const u64 *argument = walk->event.arguments;
    u64 size = argument[ALLOC_SIZE];
    u64 allocated = argument[ALLOC_RETIRED] + argument[ALLOC_TLAB_END] - argument[ALLOC_TLAB_START];
    struct thread_allocation *progress =
        bpf_task_storage_get(&thread_allocations, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!progress || allocated < size)
        return size;
    u64 before = allocated - size;
    // A native thread that attaches to the JVM a second time counts from 0 again.
    if (progress->probe != site->pair || progress->counted > allocated)
        *progress = (struct thread_allocation){site->pair, before, before};
    // JDK 8's interpreter and C1 code can take memory from eden themselves, and pass no probe.
    if (before > progress->limit) {
        walk->stack.key.labels.purpose = PURPOSE_ALLOC;
        append_marker(walk, MARKER_UNSEEN_ALLOCATION);
        count_stack(walker, 0, before - progress->limit);
        walk->stack.depth = 0;
        progress->counted += before - progress->limit;
        progress->limit = before;
    }
    progress->limit = argument[ALLOC_NEW_TLAB] ? before + argument[ALLOC_NEW_TLAB] : progress->limit + size;
    u64 weight = size + (before > progress->counted ? share_of(before - progress->counted, size) : 0);
    progress->counted += weight;
    return weight;
}

enum lock_argument { LOCK_CLASS, LOCK_MARK, LOCK_MONITOR };

#define LOCK_BITS 3
#define INFLATED 2

// waited_for returns 0 if a GC had moved a monitor's object, so that its class was read from other memory.
static __always_inline address_t waited_for(const u64 *argument) {
    u64 mark = argument[LOCK_MARK], monitor = argument[LOCK_MONITOR];
    // Where a table leads to the monitor, the mark says only that there is one. A park gives neither.
    bool moved = monitor ? mark != (monitor | INFLATED) : mark && (mark & LOCK_BITS) != INFLATED;
    return moved ? 0 : argument[LOCK_CLASS];
}

static __always_inline void append_class(struct walker *walker, address_t klass) {
    const struct method_layout *layout = &walker->jvm->layout.method;
    address_t name = read_word(walker, klass + layout->klass_name);
    u32 cookie = mix(mix(0, name), read_word(walker, name) & layout->symbol_identity_mask);
    append(walker->walk, (struct frame){klass, cookie, .kind = FRAME_CLASS});
}

// weigh says whether a hit is a sample of the alloc, lock or exceptions profile, and what that stands for.
static __always_inline bool weigh(struct walker *walker, struct task_struct *task, struct site *site,
                                  struct sample_total *total) {
    const struct event_header *event = &walker->walk->event;
    u64 each = 1;
    if (site->purpose == PURPOSE_EXCEPTIONS) {
        total->value = one_of_a_run(site, event->end);
    } else {
        bool alloc = site->purpose == PURPOSE_ALLOC;
        each = alloc ? event->arguments[ALLOC_SIZE] : event->end - event->begin;
        if (!each)
            return false;
        total->value = thin_out(site, alloc ? alloc_weight(walker, task, site) : each, event->end);
    }
    total->count = total->value * COUNT_UNIT / each;
    return total->value;
}

// Classes are told by eight bytes of their names, since they may be loaded after the probe is attached.
#define PACKAGE_END (sizeof("java/util/concurrent/") - 1)
#define ABSTRACT_END (sizeof("java/util/concurrent/locks/Abstra") - 1)

static __always_inline bool spells(u64 word, const char text[static WORD]) {
    u64 expected;
    __builtin_memcpy(&expected, text, WORD);
    return word == expected;
}

static __always_inline address_t name_of(struct walker *walker, const struct site *site, address_t klass) {
    return read_word(walker, klass + walker->jvm->layout.method.klass_name) + site->blocker.symbol_body;
}

// lock_class returns the class of a park blocker that is a lock, and 0 for what idle threads park on.
static __noinline address_t lock_class(struct walker *walker, const struct site *site, address_t blocker) {
    if (!blocker)
        return 0;
    address_t klass = follow(walker, READ_KLASS, blocker);
    u64 word = read_word(walker, name_of(walker, site, klass) + PACKAGE_END);
    // ReentrantLock, ReentrantReadWriteLock and StampedLock have no owner while readers hold them, or in a
    // handover.
    if (spells(word, "locks/Re") || spells(word, "locks/St"))
        return klass;
    // This is a synchronizer's ConditionObject, the commonest of blockers.
    if (spells(word, "locks/Ab"))
        return 0;
    // Any other AbstractOwnableSynchronizer is a lock if it has an owner, which latches and semaphores never
    // do.
    address_t name = name_of(walker, site, read_word(walker, klass + site->blocker.first_super));
    if (!spells(read_word(walker, name + PACKAGE_END), "locks/Ab") ||
        !spells(read_word(walker, name + ABSTRACT_END), "ctOwnabl"))
        return 0;
    return follow(walker, READ_REFERENCE, blocker + site->blocker.owner) ? klass : 0;
}
