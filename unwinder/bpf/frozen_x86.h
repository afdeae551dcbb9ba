// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A continuation's frozen frames. They lie in a chain of StackChunk objects in the heap, newest first, much
// as they lay on the stack. But what points into the stack is a number of words there, so that a chunk can
// move.
#pragma once

#include "interpreter_x86.h"
#include "objects.h"

// These are the saved rbp and the return address, which lie just below a frame's sp.
struct link {
    s64 fp;
    address_t pc;
};

// begin_frozen starts from the field of a thread's object that holds its Continuation.
static __always_inline void begin_frozen(struct walk *walk, address_t slot) {
    struct frozen *frozen = &walk->frozen;
    frozen->slot = slot;
    frozen->stage = FIND_CONTINUATION;
    frozen->depth = walk->certain_depth = walk->stack.depth;
    frozen->ending = false;
    walk->anchor.sp = 0;
    if (walk->phase != PHASE_DONE)
        walk->phase = PHASE_CHUNKS;
}

// end_frozen ends a virtual thread's stack. Only a dump goes on to the carrier's frames, the first of which
// is the ContinuationEntry.
static __always_inline int end_frozen(struct walk *walk) {
    walk->frozen.chunk = 0;
    return_to(walk, walk->continuation_return, walk->left_continuation, 0, true);
    if (walk->phase != PHASE_DONE)
        walk->phase = walk->for_dump && walk->frozen.beneath != ALL_FRAMES ? PHASE_FRAMES : PHASE_DONE;
    return 0;
}

// lose_frozen discards the frozen frames, as they may have been read from memory that is no longer the
// chunk's.
static __noinline int lose_frozen(struct walk *walk) {
    walk->stack.depth = walk->frozen.depth;
    walk->frozen.lost = true;
    if (walk->absent || walk->frozen.beneath != FRAMES_IN_FLUX)
        append_marker(walk, walk->absent ? MARKER_UNREADABLE_MEMORY : MARKER_FROZEN);
    return end_frozen(walk);
}

static __always_inline bool is_null(struct walker *walker, address_t field) {
    return !follow(walker, READ_REFERENCE, field);
}

// chunk_bytes returns a copy of the chunk's bytes below an address, or NULL. One read serves several frames.
static __always_inline const void *chunk_bytes(struct walker *walker, address_t end, u32 size) {
    struct walk *walk = walker->walk;
    struct frozen *frozen = &walk->frozen;
    address_t from = end - size;
    if (end > frozen->bottom)
        return NULL;
    if (from - frozen->window > BUFFER_SIZE - size) {
        u64 rest = frozen->bottom - from;
        rest = rest < BUFFER_SIZE ? rest : BUFFER_SIZE;
        barrier_var(rest);
        if (rest > BUFFER_SIZE || !read_user(walker, walk->frozen_window, rest, from))
            return NULL;
        frozen->window = from;
    }
    u64 offset = from - frozen->window;
    barrier_var(offset);
    return &walk->frozen_window[offset & (BUFFER_SIZE - WORD)];
}

// follow_link goes to the frame with this sp.
static __always_inline int follow_link(struct walker *walker, address_t sp) {
    const struct link *link = chunk_bytes(walker, sp, sizeof(*link));
    if (!link)
        return fail(walker->walk, walker->walk->absent ? MARKER_UNREADABLE_MEMORY : MARKER_CONTINUATION);
    return_to(walker->walk, link->pc, sp, sp - sizeof(*link) + link->fp * WORD, true);
    return 0;
}

static __always_inline u64 memo_slot(address_t address) {
    return mix(0, address) % MEMO_SIZE;
}

static __always_inline int find_continuation(struct walker *walker, address_t object) {
    const struct chunk_layout *layout = &walker->jvm->layout.continuation.chunks;
    struct walk *walk = walker->walk;
    struct frozen *frozen = &walk->frozen;
    // The frames of nested continuations are not told apart.
    if (object ? !is_null(walker, object + layout->outer) : frozen->beneath != NO_FRAMES)
        return lose_frozen(walk);
    if (frozen->beneath == NO_FRAMES)
        return end_frozen(walk);
    frozen->continuation = object;
    frozen->slot = object + layout->tail;
    frozen->stage = OPEN_CHUNK;
    if (frozen->beneath == ALL_FRAMES &&
        (read_u8(walker, object + layout->mounted) || is_null(walker, frozen->slot)))
        return end_frozen(walk);
    return 0;
}

static __always_inline int open_chunk(struct walker *walker, address_t chunk) {
    const struct chunk_layout *layout = &walker->jvm->layout.continuation.chunks;
    struct walk *walk = walker->walk;
    struct frozen *frozen = &walk->frozen;
    if (!chunk || follow(walker, READ_KLASS, chunk) != layout->klass ||
        !read_buffer(walker, layout->stack, chunk))
        return lose_frozen(walk);
    u64 size = (u32)buffer_word(walk, layout->size);
    u64 bottom = layout->bottom ? (u32)buffer_word(walk, layout->bottom)
                                : size - (u32)buffer_word(walk, layout->arguments);
    frozen->top = buffer_word(walk, layout->sp);
    frozen->chunk = chunk;
    frozen->bottom = chunk + layout->stack + bottom * WORD;
    frozen->is_last = is_null(walker, chunk + layout->parent);
    frozen->stage = CLOSE_CHUNK;
    if (frozen->top >= bottom)
        return 0;
    if (bottom > size)
        return lose_frozen(walk);
    frozen->window = 0;
    walk->phase = PHASE_FROZEN;
    return follow_link(walker, chunk + layout->stack + (u64)frozen->top * WORD);
}

// close_chunk verifies that the chunk did not change while it was read. It can: a GC pause does not wait for
// a thread outside Java code, a concurrent collector moves objects at any time, and an unmounted thread may
// start to run.
static __always_inline int close_chunk(struct walker *walker, address_t chunk) {
    const struct chunk_layout *layout = &walker->jvm->layout.continuation.chunks;
    struct walk *walk = walker->walk;
    struct frozen *frozen = &walk->frozen;
    if (chunk != frozen->chunk || (frozen->pauses & 1) || pause_count(walker) != frozen->pauses)
        return lose_frozen(walk);
    if (frozen->beneath == ALL_FRAMES && (read_u32(walker, chunk + layout->sp) != frozen->top ||
                                          read_u8(walker, frozen->continuation + layout->mounted)))
        return lose_frozen(walk);
    if (frozen->ending) {
        // A chunk that is being written can end a walk, which is no failure of the walker.
        if (frozen->beneath == FRAMES_IN_FLUX && walk->stack.depth <= max_depth)
            return lose_frozen(walk);
        walk->phase = PHASE_DONE;
    }
    // A return barrier means that there must be another frame.
    if (frozen->is_last && frozen->beneath == FROZEN_FRAMES && walk->stack.depth == frozen->depth)
        return lose_frozen(walk);
    if (frozen->is_last || frozen->ending)
        return end_frozen(walk);
    frozen->chunk = 0;
    frozen->slot = chunk + layout->parent;
    frozen->stage = OPEN_CHUNK;
    return 0;
}

// chunk_step loads one reference. A chunk's is loaded again after its frames.
static __noinline int chunk_step(struct walker *walker) {
    struct frozen *frozen = &walker->walk->frozen;
    address_t object = load_object(walker, frozen->slot, false);
    if (frozen->stage == FIND_CONTINUATION)
        return find_continuation(walker, object);
    return frozen->stage == OPEN_CHUNK ? open_chunk(walker, object) : close_chunk(walker, object);
}

// was_just_frozen takes the newest frozen frame of a mounted thread. If that is not at a Java call, the
// thread is leaving to wait for a monitor, and the frames that are still on the stack are in the chunk as
// well.
static __always_inline bool was_just_frozen(const struct walk *walk, bool at_java_call) {
    const struct frozen *frozen = &walk->frozen;
    return !at_java_call && frozen->beneath == FROZEN_FRAMES && walk->stack.depth == frozen->depth;
}

static __always_inline int frozen_interpreted_step(struct walker *walker, struct memo *memo) {
    struct walk *walk = walker->walk;
    address_t fp = walk->fp;
    if (was_just_frozen(walk, in_return_entry(walker->jvm, walk->pc)))
        return lose_frozen(walk);
    const struct interpreter_frame *frame = chunk_bytes(walker, fp + sizeof(struct link), sizeof(*frame));
    if (fp < walk->sp || !frame)
        return fail(walk, walk->absent ? MARKER_UNREADABLE_MEMORY : MARKER_CONTINUATION);
    struct method *known = memo ? &memo->methods[memo_slot(frame->method)] : NULL;
    if (known)
        walk->method = *known;
    bool readable = read_method(walker, frame->method);
    if (!readable && !walk->absent)
        return fail(walk, MARKER_CONTINUATION);
    if (known)
        *known = walk->method;
    append_interpreted(walk, bci_of(&walk->method, frame->bcp[0], UNKNOWN_BCI), readable);
    // The slot after the bytecode pointer leads to the first local, which is the frame's last word.
    if (fp + (frame->bcp[1] + 1) * WORD >= walk->frozen.bottom)
        walk->sp = walk->frozen.bottom;
    else if ((s64)frame->sender_sp > 0)
        return_to(walk, frame->return_pc, fp + frame->sender_sp * WORD, fp + frame->fp * WORD, true);
    else
        return fail(walk, MARKER_CONTINUATION);
    return 0;
}

static __always_inline int frozen_compiled_step(struct walker *walker, struct memo *memo) {
    struct walk *walk = walker->walk;
    const struct blob *blob = &walk->blob;
    struct blob *known = memo ? &memo->blobs[memo_slot(walk->pc)] : NULL;
    if (known)
        walk->blob = *known;
    if (!find_blob(walker, walk->pc) || (s32)blob->frame_size <= WORD)
        return fail(walk, walk->absent ? MARKER_UNREADABLE_MEMORY : MARKER_CONTINUATION);
    if (known)
        *known = *blob;
    if (was_just_frozen(walk, blob->kind == BLOB_NMETHOD && !blob->is_native))
        return lose_frozen(walk);
    append_blob(walker);
    address_t sp = walk->sp + blob->frame_size;
    if (sp + sizeof(struct link) < walk->frozen.bottom)
        return follow_link(walker, sp);
    walk->sp = walk->frozen.bottom;
    return 0;
}

// frozen_step takes one frame. The memo may be NULL.
static __noinline int frozen_step(struct walker *walker, struct memo *memo) {
    struct walk *walk = walker->walk;
    if (in_interpreter(walker->jvm, walk->pc))
        frozen_interpreted_step(walker, memo);
    else
        frozen_compiled_step(walker, memo);
    if (walk->phase == PHASE_FROZEN && walk->sp == walk->frozen.bottom)
        walk->phase = PHASE_CHUNKS;
    return 0;
}
