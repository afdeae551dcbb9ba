// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finding the blob of the code cache that holds a pc.
#pragma once

#include "memory.h"

#define FREE_SEGMENT 0xff
#define MAX_SEGMENT_HOPS 512
#define FRAME_NEVER_SAFE -1

// These are the first eight bytes of a blob's name.
#define NAME(a, b, c, d, e, f, g, h)                                                                         \
    ((u64)(a) | (u64)(b) << 8 | (u64)(c) << 16 | (u64)(d) << 24 | (u64)(e) << 32 | (u64)(f) << 40 |          \
     (u64)(g) << 48 | (u64)(h) << 56)

#define NATIVE_NMETHOD NAME('n', 'a', 't', 'i', 'v', 'e', ' ', 'n')

static __always_inline enum blob_kind blob_kind_of(u64 name) {
    if (name == NAME('n', 'm', 'e', 't', 'h', 'o', 'd', 0) || name == NATIVE_NMETHOD)
        return BLOB_NMETHOD;
    if (name == NAME('I', '2', 'C', '/', 'C', '2', 'I', ' ') ||
        name == NAME('M', 'e', 't', 'h', 'o', 'd', 'H', 'a'))
        return BLOB_ADAPTER;
    if (name == NAME('D', 'e', 'o', 'p', 't', 'i', 'm', 'i') ||
        name == NAME('U', 'n', 'c', 'o', 'm', 'm', 'o', 'n'))
        return BLOB_DEOPTIMIZER;
    return BLOB_STUB;
}

struct segment_search {
    address_t segment_map;
    u64 segment, back;
};

// Each byte of a segment map says how many segments to go back.
static long segment_hop(u64 hop, struct walker *walker) {
    struct segment_search *search = (struct segment_search *)walker->walk->buffer;
    u8 back;
    if (!read_user(walker, &back, 1, search->segment_map + search->segment) || back > search->segment)
        back = FREE_SEGMENT;
    search->back = back;
    search->segment -= back;
    return back == 0 || back == FREE_SEGMENT;
}

static __noinline address_t find_blob_start(struct walker *walker, address_t pc) {
    const struct code_heap *heap = walker->jvm->layout.heaps;
#pragma unroll
    for (int i = 1; i < MAX_CODE_HEAPS; i++) {
        if (pc - heap->low < heap->high - heap->low)
            break;
        heap++;
    }
    u64 low = heap->low, shift = heap->segment_shift;
    if (pc - low >= heap->high - low)
        return 0;
    struct segment_search *search = (struct segment_search *)walker->walk->buffer;
    search->segment_map = heap->segment_map;
    search->segment = (pc - low) >> shift;
    bpf_loop(MAX_SEGMENT_HOPS, segment_hop, walker, 0);
    return search->back ? 0 : low + (search->segment << shift) + walker->jvm->layout.blob.block_size;
}

static __always_inline address_t relative_field(struct walk *walk, address_t blob, struct relative field) {
    u64 value = buffer_word(walk, field.offset);
    return field.size == WORD ? value : blob + (s32)value;
}

static __noinline bool find_blob(struct walker *walker, address_t pc) {
    struct walk *walk = walker->walk;
    struct blob *blob = &walk->blob;
    if (pc - blob->start < blob->end - blob->start)
        return true;
    const struct blob_layout *layout = &walker->jvm->layout.blob;
    address_t start = find_blob_start(walker, pc);
    walk->absent_code = start && !read_buffer(walker, layout->header_size, start);
    if (!start || walk->absent_code)
        return false;
    blob->start = start;
    blob->end = start + (u32)buffer_word(walk, layout->size);
    blob->frame_size = (u32)buffer_word(walk, layout->frame_size) * WORD;
    s16 prologue_size = buffer_word(walk, layout->frame_complete);
    blob->frame_complete = relative_field(walk, start, layout->code) + prologue_size;
    blob->unknown_prologue = prologue_size == FRAME_NEVER_SAFE;
    blob->compile_id = buffer_word(walk, layout->compile_id);
    blob->original_pc = buffer_word(walk, layout->original_pc);
    blob->deopt_handler = relative_field(walk, start, layout->deopt_handler);
    blob->deopt_mh_handler = relative_field(walk, start, layout->deopt_mh_handler);
    address_t name = buffer_word(walk, layout->name);
    if (name != blob->name) {
        u64 spelling = read_word(walker, name);
        if (!spelling) {
            blob->end = blob->start;
            walk->absent_code = true;
            return false;
        }
        blob->name = name;
        blob->kind = blob_kind_of(spelling);
        blob->is_native = spelling == NATIVE_NMETHOD;
    }
    return pc < blob->end;
}

// append_blob adds the frame of the blob that find_blob found.
static __always_inline void append_blob(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct blob *blob = &walk->blob;
    struct frame frame = {walk->pc, blob->start, .kind = FRAME_STUB, .interrupted = walk->interrupted};
    if (blob->kind == BLOB_NMETHOD) {
        frame.kind = FRAME_COMPILED;
        frame.cookie = blob->compile_id;
        walk->anchor.sp = 0;
        if (walk->pc == blob->deopt_handler || walk->pc == blob->deopt_mh_handler) {
            frame.address = read_word(walker, walk->sp + blob->original_pc);
            frame.interrupted = false;
            walk->settled = true;
        }
    }
    if (frame.kind == FRAME_COMPILED || !walk->java_only)
        append(walk, frame);
}
