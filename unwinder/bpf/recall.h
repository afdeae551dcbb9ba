// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What earlier walks have worked out, and still holds. Nearly all of a walk's time is cache misses, and
// each of these spares several.
#pragma once

#include "memory.h"

// A capture must have all that its replay reads.
static __always_inline bool may_recall(const struct walker *walker) {
    return !replaying && !(capturing && walker->capture);
}

// These are the pcs of compiled methods at which a simulation has found the frame whole, as it is at most.
// That depends on the code alone, and a compile id is never used again. Losing an entry only costs another
// simulation, so nothing takes a lock.
#define WHOLE_FRAME_SLOTS 8192
static u64 whole_frames[WHOLE_FRAME_SLOTS];

static __always_inline u64 whole_frame_tag(const struct walker *walker) {
    const struct walk *walk = walker->walk;
    return mix(mix(0, (u64)walker->jvm->id << 32 | walk->blob.compile_id),
               walk->pc << 1 | walk->interrupted) |
           1;
}

static __always_inline bool is_known_whole(const struct walker *walker) {
    u64 tag = whole_frame_tag(walker);
    return may_recall(walker) && whole_frames[(tag >> 32) % WHOLE_FRAME_SLOTS] == tag;
}

static __always_inline void note_whole(const struct walker *walker) {
    u64 tag = whole_frame_tag(walker);
    whole_frames[(tag >> 32) % WHOLE_FRAME_SLOTS] = tag;
}

static __always_inline struct known_method *known_method_at(struct walk *walk, address_t address) {
    u64 slot = mix(0, address) % KNOWN_METHODS;
    barrier_var(slot);
    return &walk->known_methods[slot % KNOWN_METHODS];
}

// recall_method does the work of read_method, if a walk has read that Method since the last safepoint. The
// JVM frees one only after a safepoint at which it was on no stack. Another thread's stack may change while
// it is read, so only walks of the present thread take part.
static __noinline bool recall_method(struct walker *walker, address_t address) {
    struct walk *walk = walker->walk;
    address_t counter = walker->jvm->layout.safepoint_counter;
    u32 safepoints;
    if (!walk->epoch && may_recall(walker) && counter && !walker->remote &&
        !bpf_probe_read_user(&safepoints, sizeof(safepoints), (void *)counter))
        walk->epoch = (u64)walker->jvm->id << 32 | safepoints;
    const struct known_method *known = known_method_at(walk, address);
    if (!walk->epoch || known->epoch != walk->epoch || known->method.address != address)
        return false;
    walk->method = known->method;
    return true;
}

// note_method keeps the method of a frame that is certainly on the stack.
static __noinline int note_method(struct walk *walk) {
    if (walk->epoch)
        *known_method_at(walk, walk->method.address) = (struct known_method){walk->method, walk->epoch};
    return 0;
}

// recall_name reports whether the record still has this thread's id and name from its last walk. Otherwise
// it notes that the record is about to get them. A String never changes, and between two pauses nothing else
// can take its place, unless the collector moves objects concurrently.
static __always_inline bool recall_name(struct walker *walker, address_t thread, address_t name) {
    struct known_name *known = &walker->walk->known_name;
    u64 epoch = (u64)walker->jvm->id << 32 | (u32)walker->walk->name_pauses;
    const struct movement_layout *movement = &walker->jvm->layout.movement;
    if (may_recall(walker) && movement->active && !movement->concurrent && known->name == name &&
        known->thread == thread && known->epoch == epoch)
        return true;
    *known = (struct known_name){thread, name, epoch};
    return false;
}
