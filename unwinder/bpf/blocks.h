// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The sampled blocks of native memory that are not yet freed. Go gets an event with the stack of each, and
// later asks which of them are still here.
#pragma once

#include "thinning.h"
#include "walk.h"

// A function's frame is no larger than this when it passes its Begin site.
#define MAX_PROLOGUE 1024

struct block_key {
    address_t address;
    u32 jvm, ledger;
};

// The allocation time distinguishes a block from a later one at the same address.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 65536);
    __type(key, struct block_key);
    __type(value, nanoseconds_t);
} blocks SEC(".maps");

// unwinder/blocks.go explains these.
enum request_argument { REQUEST_SP, REQUEST_SIZE, REQUEST_COUNT, REQUEST_ACCESS, REQUEST_RESULT_AT };
enum block_argument { BLOCK_ADDRESS, BLOCK_SIZE, BLOCK_WEIGHT, BLOCK_SERIAL };

static __always_inline void forget_block(const struct site *site, address_t address) {
    struct block_key key = {address, site->jvm, site->ledger};
    // Most blocks were not sampled, and a lookup takes no lock.
    if (bpf_map_lookup_elem(&blocks, &key))
        bpf_map_delete_elem(&blocks, &key);
}

// sample_block returns the bytes that a new block represents, or 0 if it is not sampled.
static __noinline u64 sample_block(struct walker *walker, struct site *site) {
    struct event_header *event = &walker->walk->event;
    const u64 *request = event->begin_arguments;
    u64 size = request[REQUEST_SIZE] * request[REQUEST_COUNT];
    struct block_key key = {event->arguments[BLOCK_ADDRESS], site->jvm, site->ledger};
    if (request[REQUEST_RESULT_AT])
        key.address = (u32)key.address ? 0 : read_word(walker, request[REQUEST_RESULT_AT]);
    // malloc fails with 0, and mmap with -1.
    if ((s64)key.address <= 0 || !size || size >= USER_SPACE_END || !(u32)request[REQUEST_ACCESS])
        return 0;
    u64 weight = thin_out(&site->thinning, size, event->end);
    if (!weight)
        return 0;
    if (bpf_map_update_elem(&blocks, &key, &event->end, BPF_ANY)) {
        count_drop(DROP_BLOCKS_FULL);
        return 0;
    }
    event->arguments[BLOCK_ADDRESS] = key.address;
    event->arguments[BLOCK_SIZE] = size;
    event->arguments[BLOCK_WEIGHT] = weight;
    event->arguments[BLOCK_SERIAL] = event->end;
    return weight;
}
