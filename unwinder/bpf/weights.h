// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which hits of a probe become samples of a profile, and what each stands for.
#pragma once

#include "alloc.h"

#define WALK_WINDOW 100000000LL
// Starting and counting a walk costs about as much as this many frames.
#define WALK_OVERHEAD 4

static __always_inline u64 random_below(u64 limit) {
    return ((u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % limit;
}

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
        if (random_below(interval) >= weight)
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
    } else if (site->purpose == PURPOSE_ALLOC) {
        u64 weight = alloc_weight(walker, task, site);
        each = event->arguments[ALLOC_SIZE];
        if (!each || !weight)
            return false;
        __sync_fetch_and_add(&site->weight, weight);
        total->value = thin_out(site, weight, event->end);
        // One sample cannot be divided, so chance decides which part of the weight it stands for.
        walker->walk->stack.key.labels.in_tlab = random_below(weight) >= each;
    } else {
        each = event->end - event->begin;
        if (!each)
            return false;
        total->value = thin_out(site, each, event->end);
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
