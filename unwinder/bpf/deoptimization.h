// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Deoptimisation in progress. The VM describes a compiled frame in a vframeArray, the deoptimiser's blob
// swaps the frame for empty interpreted ones, and the VM fills those in and drops the array. While the array
// exists the stack holds leftovers, so the frames and their caller come from the array.
#pragma once

#include "interpreter_x86.h"

static __noinline bool begin_deoptimization(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct deoptimization_layout *layout = &walker->jvm->layout.deoptimization;
    if (!walk->stack.thread) {
        fail(walk, MARKER_DEOPTIMIZING);
        return true;
    }
    address_t array = read_word(walker, walk->stack.thread + layout->array);
    if (!array || walk->phase == PHASE_DONE)
        return false;
    walk->element_count = read_u32(walker, array + layout->frame_count);
    walk->element = array + layout->elements;
    walk->phase = PHASE_DEOPTIMIZING;
    // HotSpot's class frame starts with sp and pc, and ends with fp and the sp of a compiled caller.
    address_t caller = array + layout->caller, end = caller + layout->caller_size;
    return_to(walk, read_word(walker, caller + WORD), read_word(walker, end - WORD),
              read_word(walker, end - 2 * WORD), true);
    return true;
}

static __noinline int deoptimization_step(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct deoptimization_layout *layout = &walker->jvm->layout.deoptimization;
    address_t method = read_word(walker, walk->element + layout->method);
    bool readable = read_method(walker, method);
    if (!readable && !(method && walk->absent))
        return fail(walk, MARKER_DEOPTIMIZING);
    if (--walk->element_count == 0)
        walk->phase = PHASE_FRAMES;
    // The bci of a method's entry, -1, comes out as UNKNOWN_BCI.
    append_interpreted(walk, read_u16(walker, walk->element + layout->bci), readable);
    walk->element += layout->element_size;
    return 0;
}
