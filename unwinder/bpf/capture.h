// SPDX-License-Identifier: MIT OR GPL-2.0-only
// For tests: capturing the registers and pages that a walk touched, and serving a later walk from them.
#pragma once

#include "state.h"

// The loader gives these maps room only when they are used.

// There is one for each CPU, as only the timer's walks are captured.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct captured_walk));
} captured_walks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 24);
} captures SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_CAPTURED_READS);
    __type(key, address_t);
    __type(value, struct replayed_page);
} replayed_pages SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct jvm);
} replayed_jvm SEC(".maps");

u64 capture_serial;

static __always_inline struct captured_walk *begin_capture(const struct walk *walk, address_t fs_base) {
    u32 cpu = bpf_get_smp_processor_id();
    struct captured_walk *capture = bpf_map_lookup_elem(&captured_walks, &cpu);
    if (!capture)
        return NULL;
    capture->type = RECORD_CAPTURED_WALK;
    capture->read_count = 0;
    capture->serial = __sync_fetch_and_add(&capture_serial, 1) + 1;
    capture->pc = walk->pc;
    capture->fs_base = fs_base;
    __builtin_memcpy(capture->reg, walk->reg, sizeof(capture->reg));
    return capture;
}

static __always_inline void capture_read(struct captured_walk *capture, u32 size, address_t from) {
    capture->reads[capture->read_count++ % MAX_CAPTURED_READS] = (struct captured_read){from, size};
}

// capture_page sends the page of a read's first byte, and then that of its last.
static long capture_page(u64 index, struct walker *walker) {
    struct captured_walk *capture = walker->capture;
    if (!capture)
        return 1;
    const struct captured_read *read = &capture->reads[index / 2 % MAX_CAPTURED_READS];
    address_t address = (read->address + index % 2 * (read->size - 1)) & -PAGE_SIZE;
    // The buffer remembers most of the pages that have been sent.
    address_t *sent = (address_t *)walker->walk->buffer + mix(0, address) % (BUFFER_SIZE / WORD);
    if (*sent == address)
        return 0;
    *sent = address;
    struct captured_page *page = bpf_ringbuf_reserve(&captures, sizeof(*page), 0);
    if (!page) {
        capture->serial = 0;
        return 1;
    }
    page->type = RECORD_CAPTURED_PAGE, page->serial = capture->serial, page->address = address;
    if (bpf_probe_read_user(page->bytes, PAGE_SIZE, (void *)address))
        bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
    else
        bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
    return 0;
}

// end_capture sends the pages, the stack record and the walk. A serial number ties them together, and is
// stored in place of the stack's id.
static __noinline int end_capture(struct walker *walker) {
    struct walk *walk = walker->walk;
    struct captured_walk *capture = walker->capture;
    if (!capture || capture->read_count > MAX_CAPTURED_READS)
        return 0;
    __builtin_memset(walk->buffer, 0, BUFFER_SIZE);
    bpf_loop(2 * capture->read_count, capture_page, walker, 0);
    u64 depth = walk->stack.depth, reads = capture->read_count;
    barrier_var(depth);
    barrier_var(reads);
    walk->stack.key.stack = capture->serial;
    if (!capture->serial || depth > max_depth + 1 || reads > MAX_CAPTURED_READS ||
        bpf_ringbuf_output(&captures, &walk->stack, sizeof(walk->stack) + depth * sizeof(struct frame),
                           BPF_RB_NO_WAKEUP))
        return 0;
    u64 size = __builtin_offsetof(struct captured_walk, reads) + reads * sizeof(struct captured_read);
    bpf_ringbuf_output(&captures, capture, size, BPF_RB_FORCE_WAKEUP);
    return 0;
}

// A page that was not captured is absent. Reading at NULL fails, and clears the destination.
static __always_inline long replay_read(struct walk *walk, void *to, u32 size, address_t from) {
    walk->page = from & -PAGE_SIZE;
    struct replayed_page *page = bpf_map_lookup_elem(&replayed_pages, &walk->page);
    u64 offset = from % PAGE_SIZE;
    return bpf_probe_read_kernel(to, size, page && offset + size <= page->size ? page->bytes + offset : NULL);
}
