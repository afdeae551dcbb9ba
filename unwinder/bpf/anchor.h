// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The frame anchor, which says where a thread last left Java code.
#pragma once

#include "blob.h"

// resume_at_anchor continues the walk from the JavaFrameAnchor, which records where the thread last left Java
// code.
static __noinline int resume_at_anchor(struct walker *walker) {
    struct walk *walk = walker->walk;
    struct anchor anchor = walk->anchor;
    walk->anchor.sp = 0;
    walk->certain_depth = 0;
    return_to(walk, anchor.pc ?: read_word(walker, anchor.sp - WORD), anchor.sp, anchor.fp, true);
    return in_code_cache(walker->jvm, walk->pc) ? 0 : fail(walk, MARKER_BAD_RETURN_ADDRESS);
}

// lose_native_frames marks a failure in native code. The Java frames are still walked if there is an anchor.
static __noinline int lose_native_frames(struct walker *walker, enum marker marker) {
    struct walk *walk = walker->walk;
    if (!walk->anchor.sp)
        return fail(walk, marker);
    // An anchor without a pc is valid only during the call that it was set for.
    if (!walk->anchor.pc && walk->sp >= walk->anchor.sp)
        return fail(walk, marker);
    append_marker(walk, marker);
    return resume_at_anchor(walker);
}

// reaches_anchor reports whether native code has returned to the generated code that set the anchor. Other
// generated code calls native code too, as an upcall's stub does, and there are more frames before the
// anchor.
static __always_inline bool reaches_anchor(struct walker *walker) {
    struct walk *walk = walker->walk;
    if (!walk->anchor.sp || !in_code_cache(walker->jvm, walk->pc))
        return false;
    // A freeze moves the anchor up to the continuation's entry, and the frames below are then the heap's.
    if (walk->sp >= walk->anchor.sp || walk->anchor.sp == walk->continuation_entry)
        return true;
    address_t pc = walk->anchor.pc ?: read_word(walker, walk->anchor.sp - WORD);
    if (in_interpreter(walker->jvm, walk->pc))
        return in_interpreter(walker->jvm, pc);
    return find_blob(walker, walk->pc) && pc - walk->blob.start < walk->blob.end - walk->blob.start;
}
