// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counting samples by their stack and labels.
#pragma once

#include "report.h"
#include "sent.h"

static long hash_frame(u64 depth, struct walker *walker) {
    u64 *words = (u64 *)frame_at(walker->walk, depth), *hash = &walker->walk->stack.key.stack;
    if (words)
        *hash = mix(mix(*hash, words[0]), words[1]);
    return 0;
}

static __always_inline void hash_stack(struct walker *walker) {
    struct stack_header *stack = &walker->walk->stack;
    stack->key.stack = mix(stack->depth, stack->key.labels.jvm);
    bpf_loop(stack->depth, hash_frame, walker, 0);
}

// begin_counting returns the generation, whose map Go does not touch until end_counting. Go changes the
// generation before it checks for writers, so either Go sees this writer, or this writer sees the change.
static __always_inline u32 begin_counting(void) {
    u32 now = generation;
    __sync_fetch_and_add(&writers[now & 1], 1);
    if (now != generation) {
        __sync_fetch_and_add(&writers[now & 1], -1);
        now++;
        __sync_fetch_and_add(&writers[now & 1], 1);
    }
    return now;
}

static __always_inline void end_counting(u32 now) {
    __sync_fetch_and_add(&writers[now & 1], -1);
}

static __always_inline void *counts_of(u32 now) {
    return now & 1 ? (void *)&odd_counts : (void *)&even_counts;
}

// These two cannot be global functions: Linux 6.1 takes no key from such a function's argument.
static __always_inline bool add_to_known(u32 now, const struct sample_key *key, u64 count, u64 value) {
    struct sample_total *total = bpf_map_lookup_elem(counts_of(now), key);
    if (!total)
        return false;
    // A key belongs to one thread, which is sampled in one place at a time, so this needs no atomics.
    total->count += count;
    total->value += value;
    return true;
}

static __always_inline bool add_new(struct jvm *jvm, u32 now, const struct sample_key *key, u64 count,
                                    u64 value) {
    struct sample_total total = {count, value};
    if (!has_room(&jvm->crowded_counts, 1, counts_added - counts_collected, max_counts) ||
        bpf_map_update_elem(counts_of(now), key, &total, BPF_NOEXIST)) {
        count_drop(DROP_COUNTS_FULL);
        return false;
    }
    if (__sync_fetch_and_add(&counts_added, 1) - counts_collected == max_counts / 2) {
        total.count = RECORD_NUDGE;
        bpf_ringbuf_output(&records, &total.count, sizeof(total.count), BPF_RB_FORCE_WAKEUP);
    }
    return true;
}

// count_lost keeps a profile's total right when a sample does not fit in the map. It adds to a count with
// stack 0, of which each JVM has one per profile.
static __noinline int count_lost(struct walker *walker, enum purpose purpose, u64 count, u64 value) {
    struct sample_key *key = &walker->walk->lost_key;
    *key = (struct sample_key){.labels = {.jvm = walker->jvm->id, .purpose = purpose}};
    struct sample_total none = {};
    u32 now = begin_counting();
    struct sample_total *total = bpf_map_lookup_elem(counts_of(now), key);
    if (!total) {
        bpf_map_update_elem(counts_of(now), key, &none, BPF_NOEXIST);
        total = bpf_map_lookup_elem(counts_of(now), key);
    }
    if (total) {
        __sync_fetch_and_add(&total->count, count);
        __sync_fetch_and_add(&total->value, value);
    }
    end_counting(now);
    return 0;
}

// Go keeps a stack or a thread through the generation after its last use.
#define KEPT_GENERATIONS 1

// introduce sends the parts of a sample that Go does not have yet: the stack, or else the thread. A thread is
// sent again in each generation, as its name can change.
static __always_inline bool introduce(struct walker *walker, u32 now) {
    struct walk *walk = walker->walk;
    u32 stack_age = age_of(walk->stack.key.stack, now), thread_age = age_of(thread_hash(&walk->stack), now);
    walk->sent = stack_age > KEPT_GENERATIONS;
    if ((walk->sent || thread_age) && !send(walker, walk->sent ? RECORD_STACK : RECORD_THREAD))
        return false;
    if (stack_age)
        note_use(walk->stack.key.stack, now);
    if (thread_age)
        note_use(thread_hash(&walk->stack), now);
    return true;
}

static __noinline bool try_to_count(struct walker *walker, u64 count, u64 value) {
    struct stack_header *stack = &walker->walk->stack;
    walker->walk->sent = false;
    hash_stack(walker);
    u32 now = begin_counting();
    bool counted = false;
    if (introduce(walker, now)) {
        if (send_times && stack->key.labels.purpose == PURPOSE_CPU) {
            stack->time = bpf_ktime_get_ns();
            counted = send(walker, RECORD_SAMPLE);
        } else {
            counted = add_to_known(now, &stack->key, count, value) ||
                      add_new(walker->jvm, now, &stack->key, count, value);
        }
    }
    end_counting(now);
    return counted;
}

static __always_inline void count_stack(struct walker *walker, u64 count, u64 value) {
    if (!try_to_count(walker, count, value))
        count_lost(walker, walker->walk->stack.key.labels.purpose, count, value);
}
