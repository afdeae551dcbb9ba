// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The stacks and threads that Go has been sent, so that later samples need only refer to them.
//
// An entry is the top 48 bits of a hash and the generation of its last use. The low bits of the hash choose
// the set. Losing an entry only costs another record, so nothing here takes a lock, and Go asks for something
// again by clearing its set.
#pragma once

#include "state.h"

#define GENERATION_BITS 0xffffULL

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SENT_SETS);
    __type(key, u32);
    __type(value, struct sent_set);
} sent_sets SEC(".maps");

#define NEVER_SENT (GENERATION_BITS + 1)

// age_of returns the generations since something was last used.
__noinline u32 age_of(u64 hash, u32 now) {
    u32 index = hash % SENT_SETS;
    struct sent_set *set = bpf_map_lookup_elem(&sent_sets, &index);
    for (int i = 0; set && i < SENT_WAYS; i++) {
        if ((set->ways[i] ^ hash) <= GENERATION_BITS)
            return (now - set->ways[i]) & GENERATION_BITS;
    }
    return NEVER_SENT;
}

// note_use marks a hash as used. A new hash replaces the least recently used entry of its set.
__noinline int note_use(u64 hash, u32 now) {
    u32 index = hash % SENT_SETS;
    struct sent_set *set = bpf_map_lookup_elem(&sent_sets, &index);
    if (!set)
        return 0;
    u64 *chosen = set->ways, oldest = 0;
    for (int i = 0; i < SENT_WAYS; i++) {
        u64 way = set->ways[i], age = way ? (now - way) & GENERATION_BITS : NEVER_SENT;
        if ((way ^ hash) <= GENERATION_BITS) {
            chosen = &set->ways[i];
            break;
        }
        if (age > oldest)
            chosen = &set->ways[i], oldest = age;
    }
    *chosen = (hash & ~GENERATION_BITS) | (now & GENERATION_BITS);
    return 0;
}

// thread_hash covers everything from which Go names a thread. Go can compute which set it falls in.
static __always_inline u64 thread_hash(const struct stack_header *stack) {
    const struct labels *labels = &stack->key.labels;
    const u64 *comm = (const u64 *)stack->comm;
    u64 hash =
        mix(mix(mix(labels->jvm, stack->thread + stack->java_thread), labels->virtual_id ^ labels->identity),
            labels->tid);
    return (mix(mix(hash, comm[0]), comm[1]) & ~GENERATION_BITS) |
           ((labels->tid + labels->jvm * SENT_JVM_STRIDE) & GENERATION_BITS);
}
