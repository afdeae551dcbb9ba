// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Locks: which one a thread waits for, and which of those that others have waited for it holds.
#pragma once

#include "identity.h"

// A lock counts as contended for this long after a wait for it was seen.
#define CONTENDED_FOR 10000000000ULL

#define LOCK_BITS 3
#define INFLATED 2
// A monitor has this owner until the thread that locked its object has noticed the monitor.
#define ANONYMOUS_OWNER 1
#define LOCK_STACK_SLOTS 8

// Classes are recognised by eight bytes of their names, not by address, since they may be loaded at any time.
#define PACKAGE_END (sizeof("java/util/concurrent/") - 1)
#define ABSTRACT_END (sizeof("java/util/concurrent/locks/Abstra") - 1)

static __always_inline bool spells(u64 word, const char text[static WORD]) {
    u64 expected;
    __builtin_memcpy(&expected, text, WORD);
    return word == expected;
}

static __always_inline address_t name_of(struct walker *walker, address_t klass) {
    const struct jvm *jvm = walker->jvm;
    return read_word(walker, klass + jvm->layout.method.klass_name) + jvm->waits.layout.blocker.symbol_body;
}

// is_lock reports whether a park blocker is a lock, rather than a condition, latch, future or the like.
static __noinline bool is_lock(struct walker *walker, address_t blocker, address_t klass) {
    const struct blocker_layout *layout = &walker->jvm->waits.layout.blocker;
    u64 word = read_word(walker, name_of(walker, klass) + PACKAGE_END);
    // ReentrantLock, ReentrantReadWriteLock and StampedLock have no owner while readers hold them, or in a
    // handover.
    if (spells(word, "locks/Re") || spells(word, "locks/St"))
        return true;
    // This is a synchronizer's ConditionObject, the commonest of blockers.
    if (spells(word, "locks/Ab"))
        return false;
    address_t name = name_of(walker, read_word(walker, klass + layout->first_super));
    if (!spells(read_word(walker, name + PACKAGE_END), "locks/Ab") ||
        !spells(read_word(walker, name + ABSTRACT_END), "ctOwnabl"))
        return false;
    // Any other AbstractOwnableSynchronizer may be a latch or a semaphore. Only the JDK's are known to be.
    word = read_word(walker, name_of(walker, klass) + PACKAGE_END);
    return !spells(word, "CountDow") && !spells(word, "Semaphor");
}

static __always_inline address_t monitor_object(struct walker *walker, address_t monitor) {
    const struct wait_layout *layout = &walker->jvm->waits.layout;
    address_t slot = monitor + layout->monitor_object;
    return load_object(walker, layout->monitor_is_handle ? read_word(walker, slot) : slot, true);
}

// monitor_class returns 0 if a GC has moved the object, so that its class would be read from other memory.
static __noinline address_t monitor_class(struct walker *walker, address_t monitor) {
    address_t object = monitor_object(walker, monitor);
    u64 mark = read_word(walker, object);
    // Where monitors are found through a table, the mark word says only that there is one, and only in some
    // releases.
    bool moved = walker->jvm->waits.layout.monitor_in_table ? (mark & LOCK_BITS) == FORWARDED
                                                            : mark != (monitor | INFLATED);
    return moved || !object ? 0 : follow(walker, READ_KLASS, object);
}

// note_contended records a contended lock, replacing the one that was waited for longest ago.
__noinline int note_contended(struct waits *waits, const struct contended_lock *lock) {
    if (!waits || !lock)
        return 0;
    struct contended_lock *chosen = waits->contended;
    for (int i = 0; i < MAX_CONTENDED_LOCKS; i++) {
        if (waits->contended[i].address == lock->address) {
            chosen = &waits->contended[i];
            break;
        }
        if (waits->contended[i].seen < chosen->seen)
            chosen = &waits->contended[i];
    }
    *chosen = *lock;
    waits->last_contention = lock->seen;
    return 0;
}

static __always_inline bool is_recent(nanoseconds_t seen, nanoseconds_t now) {
    return (s64)(now - seen) < (s64)CONTENDED_FOR;
}

static __always_inline bool on_own_stack(const struct walk *walk, address_t address) {
    return address >= walk->reg[RSP] && address < walk->stack_high;
}

static __noinline bool in_lock_stack(struct walker *walker, address_t object) {
    const struct wait_layout *layout = &walker->jvm->waits.layout;
    struct walk *walk = walker->walk;
    // The lock stack's top is an offset from the JavaThread.
    u32 held =
        (read_u32(walker, walk->stack.thread + layout->lock_stack_top) - layout->lock_stack_base) / WORD;
    if (!layout->lock_stack_base ||
        !read_buffer(walker, LOCK_STACK_SLOTS * WORD, walk->stack.thread + layout->lock_stack_base))
        return false;
    const u64 *slots = (u64 *)walk->buffer;
    for (u32 i = 0; i < LOCK_STACK_SLOTS && i < held; i++) {
        if (slots[i] == object)
            return true;
    }
    return false;
}

static __always_inline bool owns_monitor(struct walker *walker, address_t monitor) {
    const struct wait_layout *layout = &walker->jvm->waits.layout;
    struct walk *walk = walker->walk;
    u64 owner = read_word(walker, monitor + layout->owner);
    if (owner == ANONYMOUS_OWNER)
        return in_lock_stack(walker, monitor_object(walker, monitor)) ||
               (layout->stack_locker &&
                on_own_stack(walk, read_word(walker, monitor + layout->stack_locker)));
    if (layout->owner_is_id)
        return walk->stack.key.labels.identity && owner == walk->stack.identity.java_id;
    return owner == walk->stack.thread || on_own_stack(walk, owner);
}

static __always_inline bool owns_synchronizer(struct walker *walker, const struct contended_lock *lock) {
    const struct jvm *jvm = walker->jvm;
    address_t owner = load_field(walker, lock->address, jvm->waits.layout.blocker.owner);
    if (!owner || owner != thread_object(walker))
        return false;
    // The stale copy that a GC leaves behind still names its owner. Most collectors also leave the new
    // address in it.
    u64 pauses = pause_count(walker);
    if (pauses != lock->pauses && ((pauses & 1) || jvm->layout.movement.z.bad_mask))
        return false;
    return (read_word(walker, lock->address) & LOCK_BITS) != FORWARDED &&
           follow(walker, READ_KLASS, lock->address) == lock->klass;
}

static long check_held(u64 index, struct walker *walker) {
    const struct contended_lock *lock = &walker->jvm->waits.contended[index % MAX_CONTENDED_LOCKS];
    struct wait_record *wait = &walker->walk->wait;
    if (!lock->address || !is_recent(lock->seen, wait->end) || lock->address == wait->lock)
        return 0;
    if (lock->klass ? owns_synchronizer(walker, lock) : owns_monitor(walker, lock->address))
        wait->held[1] = wait->held[0], wait->held[0] = lock->address;
    return wait->held[1] != 0;
}

// find_held fills in the contended locks that the thread holds, after read_java_thread.
static __always_inline bool find_held(struct walker *walker) {
    struct walk *walk = walker->walk;
    walk->wait.held[0] = walk->wait.held[1] = 0;
    if (walk->stack.java_thread && is_recent(walker->jvm->waits.last_contention, walk->wait.end))
        bpf_loop(MAX_CONTENDED_LOCKS, check_held, walker, 0);
    // A lock may be long gone, so a failed read here is no reason to page anything in.
    walk->absent = 0;
    return walk->wait.held[0];
}
