// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Interpreted frames.
#pragma once

#include "simulate_x86.h"

// An interpreted frame's fixed part, which ends at rbp + 16.
struct interpreter_frame {
    // The bytecode pointer is in the second of these in JDK 8, and in the first from JDK 9.
    address_t bcp[2];
    address_t other[3];
    address_t method, last_sp, sender_sp, fp, return_pc;
};

#define BELOW_FP __builtin_offsetof(struct interpreter_frame, fp)

// read_method computes the cookie that codecache.identify checks.
static __noinline bool read_method(struct walker *walker, address_t address) {
    struct walk *walk = walker->walk;
    const struct method_layout *layout = &walker->jvm->layout.method;
    if (walk->method.address == address)
        return address != 0;
    address_t const_method = read_word(walker, address + layout->const_method);
    if (!read_buffer(walker, layout->const_method_size, const_method))
        return false;
    // Each value is taken from the buffer as late as it can be, since this function ends the deepest BPF
    // stack.
    address_t pool = buffer_word(walk, layout->pool);
    address_t class_name =
        read_word(walker, read_word(walker, pool + layout->pool_holder) + layout->klass_name);
    u64 identity = read_word(walker, class_name) & layout->symbol_identity_mask;
    if (!identity)
        return false;
    u64 hash = mix(mix(mix(0, const_method), class_name), identity);
    barrier_var(hash);
    u16 name_index = buffer_word(walk, layout->name_index);
    hash = mix(hash, read_word(walker, pool + layout->pool_size + name_index * WORD) & ~1);
    barrier_var(hash);
    address_t bytecodes = const_method + layout->const_method_size;
    u16 code_size = buffer_word(walk, layout->code_size);
    u64 first_line = buffer_word(walk, layout->flags) & 1 ? read_u32(walker, bytecodes + code_size) : 0;
    if (walk->absent)
        return false;
    walk->method = (struct method){address, bytecodes, code_size, mix(hash, first_line << 16 | code_size)};
    return true;
}

static __always_inline u16 bci_of(const struct method *method, address_t bcp, u16 otherwise) {
    return bcp - method->bytecodes < method->code_size ? bcp - method->bytecodes : otherwise;
}

static __always_inline void append_interpreted(struct walk *walk, u16 bci, bool readable) {
    walk->anchor.sp = 0;
    if (!readable)
        return append_marker(walk, MARKER_UNREADABLE_METHOD);
    append(walk, (struct frame){walk->method.address, walk->method.cookie, bci, FRAME_INTERPRETED});
}

static long find_entry(u64 index, struct walker *walker) {
    if (index >= MAX_METHOD_ENTRIES)
        return 1;
    struct method_entry *entry = &walker->jvm->entries[index];
    u64 offset = walker->walk->pc - walker->jvm->interpreter_begin;
    if (offset < entry->begin || offset >= entry->end)
        return offset < entry->begin;
    *(struct method_entry *)walker->walk->buffer = *entry;
    return 1;
}

// leave_method_entry handles the code that x86.MethodEntry shows. The method is in rbx there, and
// the caller's sp in r13.
static __always_inline int leave_method_entry(struct walker *walker, u32 pop, u32 push) {
    struct walk *walk = walker->walk;
    u64 offset = walk->pc - walker->jvm->interpreter_begin;
    address_t pc = walk->reg[RAX];
    if (offset <= pop || offset > push)
        pc = read_word(walker, offset > push + 1 ? walk->sp + WORD : walk->sp);
    if (!is_return_address(walker, pc))
        return fail(walk, MARKER_INTERPRETER_FRAME);
    bool readable = read_method(walker, walk->reg[RBX]);
    if (!readable && !walk->absent)
        return fail(walk, MARKER_INTERPRETER_FRAME);
    append_interpreted(walk, 0, readable);
    walk->certain_depth = walk->stack.depth;
    return_to(walk, pc, walk->reg[R13], walk->fp, true);
    return 0;
}

// settle_interpreter finds out whether rbp is the frame of the code at pc.
static __noinline int settle_interpreter(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct jvm *jvm = walker->jvm;
    struct method_entry *entry = (struct method_entry *)walk->buffer;
    entry->end = 0;
    bpf_loop(MAX_METHOD_ENTRIES, find_entry, walker, 0);
    if (entry->end && entry->pop)
        return walk->interrupted ? leave_method_entry(walker, entry->pop, entry->push)
                                 : fail(walk, MARKER_INTERPRETER_FRAME);
    enum simulation_style style = entry->end ? IN_INTRINSIC_ENTRY : IN_BYTECODE;
    return begin_simulation(walk, style, jvm->interpreter_begin, jvm->interpreter_end);
}

// is_running distinguishes the running frame from an older one that rbp happens to point to, since compiled
// code need not touch rbp. last_sp is set from just before a call until just after its return.
static __always_inline bool is_running(struct walker *walker, address_t last_sp) {
    struct walk *walk = walker->walk;
    if (!last_sp || in_return_entry(walker->jvm, walk->pc))
        return true;
    if ((s64)last_sp < 0) // From JDK 22 it counts words from rbp.
        last_sp = walk->fp + last_sp * WORD;
    return last_sp - walk->sp <= WORD;
}

static __noinline int interpreter_step(struct walker *walker) {
    struct walk *walk = walker->walk;
    if (!walk->settled)
        return settle_interpreter(walker);
    struct interpreter_frame frame;
    if (walk->fp < walk->sp || walk->fp >= walk->stack_high)
        return fail(walk, MARKER_INTERPRETER_FRAME);
    if (!read_user(walker, &frame, sizeof(frame), walk->fp - BELOW_FP))
        return fail(walk, MARKER_UNREADABLE_STACK);

    u64 built = walk->fp - walk->sp;
    bool building = walk->interrupted && built < BELOW_FP;
    if (building) {
        // push r13; push 0; ...; push rbx; ...
        frame.method = walk->reg[RBX];
        if (built == 0)
            frame.sender_sp = walk->reg[R13];
    } else if ((walk->interrupted || walk->after_leaf_call) && !is_running(walker, frame.last_sp)) {
        return fail(walk, MARKER_INTERPRETER_FRAME);
    }
    // A method that is paged out has no name for now, but the stack still leads to its caller.
    bool recalled = recall_method(walker, frame.method);
    bool readable = recalled || read_method(walker, frame.method);
    if (readable && !recalled && !walk->interrupted && !walk->after_leaf_call &&
        in_code_cache(walker->jvm, frame.return_pc))
        note_method(walk);
    if (!readable && !(walk->absent && in_code_cache(walker->jvm, frame.return_pc)))
        return fail(walk, MARKER_INTERPRETER_FRAME);

    // The frame's bytecode pointer is saved at calls only. While the method runs, it is in r13.
    u16 bci = bci_of(&walk->method, frame.bcp[0], bci_of(&walk->method, frame.bcp[1], UNKNOWN_BCI));
    if (building)
        bci = 0;
    else if (walk->interrupted && !in_return_entry(walker->jvm, walk->pc))
        bci = bci_of(&walk->method, walk->reg[R13], UNKNOWN_BCI);
    else if (walk->after_leaf_call && !in_return_entry(walker->jvm, walk->pc))
        bci = UNKNOWN_BCI;
    append_interpreted(walk, bci, readable);
    if (frame.sender_sp <= walk->fp)
        return fail(walk, MARKER_INTERPRETER_FRAME);
    return_to(walk, frame.return_pc, frame.sender_sp, frame.fp, true);
    return 0;
}
