// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Frames in the code cache: compiled methods, stubs, and the seams between Java and native code.
#pragma once

#include "deoptimization.h"

#define FREE_SEGMENT 0xff
#define MAX_SEGMENT_HOPS 512
// An entry frame keeps its JavaCallWrapper this far below rbp.
#define CALL_WRAPPER_SLOT (6 * WORD)

// These are the first eight bytes of a blob's name.
#define NAME(a, b, c, d, e, f, g, h)                                                                         \
    ((u64)(a) | (u64)(b) << 8 | (u64)(c) << 16 | (u64)(d) << 24 | (u64)(e) << 32 | (u64)(f) << 40 |          \
     (u64)(g) << 48 | (u64)(h) << 56)

static __always_inline enum blob_kind blob_kind_of(u64 name) {
    if (name == NAME('n', 'm', 'e', 't', 'h', 'o', 'd', 0) ||
        name == NAME('n', 'a', 't', 'i', 'v', 'e', ' ', 'n'))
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
    const struct code_heap *heap = walker->jvm->heaps;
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
    return search->back ? 0 : low + (search->segment << shift) + walker->jvm->blob.block_size;
}

static __always_inline address_t relative_field(struct walk *walk, address_t blob, struct relative field) {
    u64 value = buffer_word(walk, field.offset);
    return field.absolute ? value : blob + (s32)value;
}

static __noinline bool find_blob(struct walker *walker, address_t pc) {
    struct walk *walk = walker->walk;
    struct blob *blob = &walk->blob;
    if (pc - blob->start < blob->end - blob->start)
        return true;
    const struct blob_layout *layout = &walker->jvm->blob;
    address_t start = find_blob_start(walker, pc);
    if (!start || !read_buffer(walker, layout->header_size, start))
        return false;
    blob->start = start;
    blob->end = start + (u32)buffer_word(walk, layout->size);
    blob->frame_size = (u32)buffer_word(walk, layout->frame_size) * WORD;
    blob->frame_complete =
        relative_field(walk, start, layout->code) + (s16)buffer_word(walk, layout->frame_complete);
    blob->compile_id = buffer_word(walk, layout->compile_id);
    blob->original_pc = buffer_word(walk, layout->original_pc);
    blob->deopt_handler = relative_field(walk, start, layout->deopt_handler);
    blob->deopt_mh_handler = relative_field(walk, start, layout->deopt_mh_handler);
    address_t name = buffer_word(walk, layout->name);
    if (name != blob->name) {
        blob->name = name;
        blob->kind = blob_kind_of(read_word(walker, name));
    }
    return pc < blob->end;
}

// leave_continuation steps from a virtual thread's frames to Continuation.enterSpecial, whose frame is the
// ContinuationEntry. That starts with a pointer to the next one out.
static __noinline int leave_continuation(struct walker *walker, bool frozen) {
    struct walk *walk = walker->walk;
    address_t entry = walk->continuation_entry;
    if (entry < walk->sp - 2 * WORD || entry >= walk->stack_high || !walk->continuation_return)
        return fail(walk, MARKER_CONTINUATION);
    if (frozen)
        append_marker(walk, MARKER_FROZEN);
    walk->continuation_entry = read_word(walker, entry);
    walk->left_continuation = entry;
    return_to(walk, walk->continuation_return, entry, walk->fp, true);
    return 0;
}

static __noinline int blob_step(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct blob *blob = &walk->blob;
    if (!find_blob(walker, walk->pc))
        return fail(walk, MARKER_NO_CODE_BLOB);

    // The return barrier shares its blob with the stubs that thaw frames, and those are in flux.
    if (walker->jvm->continuation_barrier - blob->start < blob->end - blob->start)
        return leave_continuation(walker, true);

    bool framed = (s32)blob->frame_size > WORD;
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
    if (blob->kind == BLOB_DEOPTIMIZER && begin_deoptimization(walker))
        return 0;
    if (!walk->settled || !framed) {
        static const enum simulation_style styles[BLOB_KINDS] = {IN_NMETHOD, IN_ADAPTER, IN_DEOPTIMIZER,
                                                                 IN_STUB};
        // A method-handle linker is an nmethod without a frame, which only jumps.
        enum simulation_style style =
            blob->kind == BLOB_NMETHOD && !framed ? IN_STUB : styles[blob->kind % BLOB_KINDS];
        return begin_simulation(walk, style, blob->start, blob->end);
    }
    address_t sp = walk->sp + blob->frame_size, link[2];
    if (sp > walk->stack_high || !read_user(walker, link, sizeof(link), sp - sizeof(link)))
        return fail(walk, MARKER_UNREADABLE_STACK);
    return_to(walk, link[1], sp, link[0], true);
    return 0;
}

// leave_entry_frame steps from Java code to the native code that called it. A thread's stack ends with its
// first Java method: the VM's frames below that are the same for all, and are left out.
static __noinline int leave_entry_frame(struct walker *walker) {
    struct walk *walk = walker->walk;
    address_t wrapper = read_word(walker, walk->fp - CALL_WRAPPER_SLOT), link[2];
    if (walk->fp < walk->sp || wrapper <= walk->fp || wrapper >= walk->stack_high ||
        !read_user(walker, &walk->anchor, sizeof(walk->anchor),
                   wrapper + walker->jvm->thread.call_wrapper_anchor) ||
        !read_user(walker, link, sizeof(link), walk->fp))
        return fail(walk, MARKER_UNREADABLE_STACK);
    walk->certain_depth = 0;
    if (!walk->anchor.sp)
        walk->phase = PHASE_DONE;
    return_to(walk, link[1], walk->fp + sizeof(link), link[0], false);
    return 0;
}

static __always_inline int java_step(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct jvm *jvm = walker->jvm;

    if (walk->pc == jvm->call_stub_return)
        return leave_entry_frame(walker);
    if (in_interpreter(jvm, walk->pc))
        return interpreter_step(walker);
    if (walk->pc == walk->continuation_return && !walk->interrupted && walk->sp != walk->left_continuation)
        return leave_continuation(walker, false);
    return blob_step(walker);
}
