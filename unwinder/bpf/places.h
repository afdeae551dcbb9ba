// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What a dump adds to a stack, so that Go can read the monitors in its frames: where each frame is, and a
// copy of the thread's stack and registers from the same moment.
#pragma once

#include "memory.h"

// The monitors of frames beyond this many pieces are not seen.
#define MAX_PIECES 512
// With more than this waiting, a dump's records might not fit, and the thread is left for the next pass.
#define RING_TOO_FULL (1 << 20)

static __always_inline bool has_room_for_dump(void) {
    return bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) < RING_TOO_FULL;
}

// send_places starts a thread's record in a dump. Its header takes the slot between the frames and their
// places.
static __always_inline bool send_places(struct walk *walk, void *ring) {
    struct piece_header *header = (struct piece_header *)&walk->frames[max_depth + 1];
    *header = (struct piece_header){RECORD_PLACES, walk->stack.key.labels.tid};
    u64 depth = walk->stack.depth;
    barrier_var(depth);
    return depth <= max_depth + 1 &&
           !bpf_ringbuf_output(ring, header, (depth + 1) * sizeof(struct place), BPF_RB_NO_WAKEUP);
}

static long send_piece(u64 index, struct walker *walker) {
    struct walk *walk = walker->walk;
    address_t address = (walk->reg[RSP] / PIECE_SIZE + index) * PIECE_SIZE;
    // The walk has ended just above its last frame.
    if (address >= walk->sp || address >= walk->stack_high)
        return 1;
    struct piece_header *piece = bpf_ringbuf_reserve(&records, sizeof(*piece) + PIECE_SIZE, 0);
    if (!piece)
        return 1;
    *piece = (struct piece_header){RECORD_PIECE, walk->stack.key.labels.tid, address};
    if (read_user(walker, piece + 1, PIECE_SIZE, address))
        bpf_ringbuf_submit(piece, BPF_RB_NO_WAKEUP);
    else
        bpf_ringbuf_discard(piece, BPF_RB_NO_WAKEUP);
    return 0;
}

static __always_inline void send_registers(struct walk *walk) {
    struct piece_header *piece = bpf_ringbuf_reserve(&records, sizeof(*piece) + sizeof(walk->reg), 0);
    if (!piece)
        return;
    *piece = (struct piece_header){RECORD_REGISTERS, walk->stack.key.labels.tid};
    __builtin_memcpy(piece + 1, walk->reg, sizeof(walk->reg));
    bpf_ringbuf_submit(piece, BPF_RB_NO_WAKEUP);
}

static __always_inline bool send_frame_contents(struct walker *walker) {
    if (!dumping || !send_places(walker->walk, &records))
        return false;
    if (walker->walk->stack.java_thread && walker->walk->stack.depth) {
        send_registers(walker->walk);
        bpf_loop(MAX_PIECES, send_piece, walker, 0);
    }
    return true;
}
