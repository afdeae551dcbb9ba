// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Native frames, by tables that Go makes from .eh_frame.
#pragma once

#include "simulate_x86.h"

// The kernel saves the registers of the code that a signal interrupted at this offset from the restorer's sp.
#define SIGNAL_CONTEXT 40
#define SYSCALL 0x050f

// The searches below are written without branches, which keeps their verification short.

static __always_inline bool find_module(struct walker *walker, address_t pc) {
    struct module *found = &walker->walk->module;
    if (pc - found->start < found->end - found->start)
        return true;
    const struct module *modules = walker->jvm->modules;
    u64 index = 0;
#pragma unroll
    for (u64 step = MAX_MODULES / 2; step; step /= 2) {
        // Unused modules start above every pc.
        u64 at_or_below = (modules[(index + step) % MAX_MODULES].start - pc - 1) >> 63;
        barrier_var(at_or_below);
        index += at_or_below * step;
    }
    barrier_var(index);
    *found = modules[index % MAX_MODULES];
    return pc - found->start < found->end - found->start;
}

// find_row is global so that it is verified once.
__noinline int find_row(u32 table_number, u32 address, struct table_row *result) {
    void *table = bpf_map_lookup_elem(&unwind_tables, &table_number);
    u32 key = address >> TABLE_PAGE_SHIFT;
    struct table_index *page = table ? bpf_map_lookup_elem(table, &key) : NULL;
    if (!page || !result)
        return false;
    u64 first = page->first_row, count = page->last_row - first + 1;
    for (int i = 0; i <= TABLE_PAGE_SHIFT && count > 1; i++) {
        u64 half = count / 2;
        key = first + half;
        struct table_row *row = bpf_map_lookup_elem(table, &key);
        if (!row)
            return false;
        u64 at_or_below = ((u64)row->address - address - 1) >> 63;
        barrier_var(at_or_below);
        first += at_or_below * half;
        count -= half;
    }
    key = first;
    struct table_row *row = bpf_map_lookup_elem(table, &key);
    if (!row)
        return false;
    *result = *row;
    return true;
}

static __noinline int leave_signal_frame(struct walker *walker) {
    struct walk *walk = walker->walk;
    // The order is that of struct sigcontext: r8 to r15, then these, then rip.
    static const u8 order[] = {RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP};
    if (!read_buffer(walker, (REGISTERS + 1) * WORD, walk->sp + SIGNAL_CONTEXT))
        return lose_native_frames(walker, MARKER_UNREADABLE_STACK);
    const u64 *saved = (u64 *)walk->buffer;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        walk->reg[8 + i] = saved[i];
        walk->reg[order[i]] = saved[8 + i];
    }
    return_to(walk, saved[REGISTERS], walk->reg[RSP], walk->reg[RBP], false);
    walk->interrupted = true;
    return 0;
}

// find_cfa returns the caller's sp, or 0.
static __always_inline address_t find_cfa(struct walker *walker, const struct table_row *row) {
    struct walk *walk = walker->walk;
    s64 offset = row->cfa_words * WORD;
    if (row->rule == RULE_PLT) // jmp [got]; push index; jmp resolver
        return walk->sp + (walk->pc % 16 >= 11 ? 2 * WORD : WORD);
    if (row->rule == RULE_FRAME_POINTER_SLOT)
        return read_word(walker, walk->fp + offset);
    if (row->rule == RULE_REGISTER + RSP)
        return walk->sp + offset;
    if (row->rule == RULE_REGISTER + RBP)
        return walk->fp + offset;
    return walk->interrupted ? walk->reg[row->rule % REGISTERS] + offset : 0;
}

static __noinline int native_step(struct walker *walker) {
    struct walk *walk = walker->walk;
    if (walk->java_only && walk->anchor.sp)
        return resume_at_anchor(walker);
    // A return address may be the first byte of the next function.
    address_t pc = walk->pc - !walk->interrupted;
    if (!find_module(walker, pc))
        return lose_native_frames(walker, MARKER_UNKNOWN_LIBRARY);
    if (!walk->java_only)
        append(walk,
               (struct frame){pc, walk->module.id, .kind = FRAME_NATIVE, .interrupted = walk->interrupted});

    struct table_row row = {};
    find_row(walk->module.table, pc - walk->module.origin, &row);
    // The system call that ends a signal handler is the last instruction of its function.
    if (row.rule == RULE_NONE && read_u16(walker, pc - 2) == SYSCALL)
        find_row(walk->module.table, pc - 1 - walk->module.origin, &row);
    if (row.rule == RULE_NONE)
        return begin_simulation(walk, IN_STUB, walk->module.start, walk->module.end);
    if (row.rule == RULE_SIGNAL)
        return leave_signal_frame(walker);
    if (row.rule == RULE_OUTERMOST) {
        if (walk->anchor.sp)
            return lose_native_frames(walker, MARKER_NATIVE_FRAME);
        walk->phase = PHASE_DONE;
        return 0;
    }
    address_t cfa = find_cfa(walker, &row), caller, fp = walk->fp;
    if (cfa <= walk->sp || cfa > walk->stack_high || !read_user(walker, &caller, WORD, cfa - WORD))
        return lose_native_frames(walker, MARKER_NATIVE_FRAME);
    if (row.rule == RULE_FRAME_POINTER_SLOT)
        fp = read_word(walker, fp);
    else if (row.saved_fp_words)
        fp = read_word(walker, cfa - row.saved_fp_words * WORD);
    return_to(walk, caller, cfa, fp, false);
    return reaches_anchor(walker) ? resume_at_anchor(walker) : 0;
}
