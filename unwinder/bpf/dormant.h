// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Most threads do not run from one wall-clock pass to the next. Such a thread is dormant: passes skip it, and
// their samples are added to its count when it runs or ends, or the interval does.
#pragma once

#include "threads.h"

// This has a stamp for each dormant thread. Neighbours in a pass are neighbours here, which task storage is
// not.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, DORMANT_SLOTS);
    __type(key, u32);
    __type(value, u64);
} dormant_stamps SEC(".maps");

// So many wall-clock passes have ended.
u64 passes;
// The present pass takes no samples, and only adds those that dormant threads are owed.
volatile bool settling;

static __always_inline u64 *stamp_slot(struct task_struct *task) {
    u32 slot = (u32)task->pid % DORMANT_SLOTS;
    return bpf_map_lookup_elem(&dormant_stamps, &slot);
}

// A stamp holds for one generation, whose counts have the thread's key.
static __always_inline u64 dormant_stamp(struct task_struct *task, const struct jvm *jvm) {
    return mix(mix((u64)jvm->id << 32 | generation, task->start_time), switches_of(task));
}

static __always_inline bool is_dormant(struct task_struct *task, const struct jvm *jvm) {
    if (on_cpu(task))
        return false;
    barrier();
    u64 *stamp = stamp_slot(task);
    return stamp && *stamp == dormant_stamp(task, jvm);
}

// count_unmoved returns false if the thread needs a walk. One that it counts is dormant from then on.
static __noinline bool count_unmoved(struct walker *walker, struct thread_state *state) {
    u64 stamp = dormant_stamp(walker->remote, walker->jvm);
    barrier();
    enum recount recount = count_again(walker, state);
    u64 *slot = stamp_slot(walker->remote);
    // was_notified must go on looking.
    if (recount == COUNTED && slot && !(state->key.labels.status & IN_OBJECT_WAIT)) {
        *slot = stamp;
        state->dormant_since = passes + 1;
    }
    return recount != NEEDS_A_WALK;
}

// settle ends a thread's dormancy.
static __noinline void settle(struct task_struct *task, struct jvm *jvm, struct thread_state *state) {
    u64 since = state->dormant_since, *slot = stamp_slot(task);
    // A pass and the thread's exit may get here at once.
    if (!slot || !since || __sync_val_compare_and_swap(&state->dormant_since, since, 0) != since)
        return;
    *slot = 0;
    if (passes <= since)
        return;
    u32 now = begin_counting();
    add_to_last(jvm, state, now, passes - since, last_pass);
    end_counting(now);
}
