// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Samples that are taken inside a uprobe's trap, when the saved registers are not those of any instruction.
//
//   the trap has begun           the pc is past the int3, and the probed instruction has not run
//   the handlers run             the pc is at the int3
//   a push or call is emulated   the pc is at the int3, and sp has moved already
//   a copy is single-stepped     the pc is in the kernel's page of such copies
#pragma once

#include "native.h"

#define INT3 0xcc
// The ABI aligns sp to this at a call.
#define STACK_ALIGNMENT 16

// original_pc maps a pc in or just after the single-stepped copy of an instruction back to the instruction.
static __always_inline address_t original_pc(struct task_struct *task, address_t pc) {
    if (!bpf_core_field_exists(task->utask))
        return pc;
    struct uprobe_task *utask = task->utask;
    if (!utask)
        return pc;
    address_t copy = utask->xol_vaddr;
    return copy && pc - copy <= MAX_INSTRUCTION ? utask->vaddr + (pc - copy) : pc;
}

// ends_a_frame reports whether an address can be a caller's sp.
static __noinline bool ends_a_frame(struct walker *walker, address_t cfa) {
    return cfa % STACK_ALIGNMENT == 0 && is_return_address(walker, read_word(walker, cfa - WORD));
}

// cfa_by_sp returns the caller's sp if the code at a pc counts it from rsp, and 0 otherwise.
static __noinline address_t cfa_by_sp(struct walk *walk, address_t pc) {
    struct table_row row = {};
    find_row(walk->module.table, pc - walk->module.origin, &row);
    return row.rule == RULE_REGISTER + RSP ? walk->sp + row.cfa_words * WORD : 0;
}

// undo_trap puts an interrupted native frame back to where it was before a breakpoint.
//
// A pc just past an int3 is ambiguous, since push, pop, leave and ret have one byte: the instruction may have
// run by now. The two cases differ in where the frame ends, and only one of those is aligned and holds a
// return address.
static __noinline int undo_trap(struct walker *walker) {
    struct walk *walk = walker->walk;
    address_t pc = walk->pc, absent = walk->absent;
    u16 code = read_u16(walker, pc - 1);
    bool past_breakpoint = (u8)code == INT3, at_breakpoint = code >> 8 == INT3;
    if ((past_breakpoint || at_breakpoint) && find_module(walker, pc)) {
        address_t before = past_breakpoint ? cfa_by_sp(walk, pc - 1) : 0, after = cfa_by_sp(walk, pc);
        bool stuck = after && !ends_a_frame(walker, after);
        if (before && ends_a_frame(walker, before))
            walk->pc--;
        else if (stuck && at_breakpoint && ends_a_frame(walker, after + WORD))
            walk->sp += WORD;
        else if (stuck && past_breakpoint && !before)
            walk->pc--; // Before a leave, the frame is found by rbp.
    }
    walk->absent = absent;
    return 0;
}
