// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Frames in the code cache: compiled methods, stubs, and the seams between Java and native code.
#pragma once

#include "deoptimization.h"
#include "frozen_x86.h"

// An entry frame keeps its JavaCallWrapper this far below rbp.
#define CALL_WRAPPER_SLOT (6 * WORD)

// leave_continuation steps from a virtual thread's frames on the stack to its frozen ones.
static __noinline int leave_continuation(struct walker *walker, enum beneath beneath) {
    const struct chunk_layout *layout = &walker->jvm->layout.continuation.chunks;
    struct walk *walk = walker->walk;
    address_t entry = walk->continuation_entry;
    if (entry < walk->sp - 2 * WORD || entry >= walk->stack_high || !walk->continuation_return)
        return fail(walk, MARKER_CONTINUATION);
    walk->continuation_entry = 0;
    walk->left_continuation = entry;
    walk->frozen.beneath = beneath;
    if (beneath == FRAMES_IN_FLUX)
        append_marker(walk, MARKER_FROZEN);
    begin_frozen(walk, walk->frozen.carrier + layout->of_carrier);
    if (layout->klass && walk->frozen.carrier)
        return 0;
    return beneath == NO_FRAMES ? end_frozen(walk) : lose_frozen(walk);
}

static __noinline int blob_step(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct blob *blob = &walk->blob;
    if (!find_blob(walker, walk->pc))
        return fail(walk, walk->absent ? MARKER_UNREADABLE_MEMORY : MARKER_NO_CODE_BLOB);

    // The return barrier shares its blob with the stubs that thaw frames.
    address_t barrier = walker->jvm->layout.continuation.barrier;
    if (barrier - blob->start < blob->end - blob->start)
        return leave_continuation(walker, walk->pc == barrier ? FROZEN_FRAMES : FRAMES_IN_FLUX);
    // Continuation.enterSpecial calls a continuation's first frame.
    if (walk->continuation_return - blob->start < blob->end - blob->start && !walk->interrupted &&
        walk->sp != walk->left_continuation)
        return leave_continuation(walker, walk->freezing ? FRAMES_IN_FLUX : NO_FRAMES);

    bool framed = (s32)blob->frame_size > WORD;
    append_blob(walker);
    if (blob->kind == BLOB_DEOPTIMIZER && begin_deoptimization(walker))
        return 0;
    if (!walk->settled || !framed) {
        static const enum simulation_style styles[BLOB_KINDS] = {IN_NMETHOD, IN_ADAPTER, IN_DEOPTIMIZER,
                                                                 IN_STUB};
        // A method-handle linker is an nmethod without a frame, which only jumps.
        enum simulation_style style =
            blob->kind == BLOB_NMETHOD && !framed ? IN_STUB : styles[blob->kind % BLOB_KINDS];
        begin_simulation(walk, style, blob->start, blob->end);
        // A simulation of a compiled method that runs out of budget takes the frame to be whole.
        if (style == IN_NMETHOD && is_known_whole(walker))
            walk->simulation.budget = 0;
        return 0;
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
                   wrapper + walker->jvm->layout.call_wrapper_anchor) ||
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

    if (walk->pc == jvm->layout.call_stub_return)
        return leave_entry_frame(walker);
    if (in_interpreter(jvm, walk->pc))
        return interpreter_step(walker);
    return blob_step(walker);
}
