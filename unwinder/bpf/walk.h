// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The stack walker. A timer, a uprobe and the task iterator all call it, and differ only in where the
// registers come from and how memory is read.
#pragma once

#include "identity.h"
#include "java.h"
#include "native.h"
#include "trap_x86.h"

// The limit on steps that add no frame, which are mostly simulated instructions.
#define EXTRA_STEPS (4 * STUB_BUDGET)

static __always_inline void load_registers(struct walk *walk, const struct pt_regs *regs) {
    u64 *reg = walk->reg;
    reg[0] = regs->ax, reg[1] = regs->cx, reg[2] = regs->dx, reg[3] = regs->bx;
    reg[4] = regs->sp, reg[5] = regs->bp, reg[6] = regs->si, reg[7] = regs->di;
    reg[8] = regs->r8, reg[9] = regs->r9, reg[10] = regs->r10, reg[11] = regs->r11;
    reg[12] = regs->r12, reg[13] = regs->r13, reg[14] = regs->r14, reg[15] = regs->r15;
    walk->pc = regs->ip;
}

// load_saved_registers takes the registers that a task had when it last entered the kernel.
static __always_inline void load_saved_registers(struct walk *walk, struct task_struct *task) {
    struct pt_regs *regs = (struct pt_regs *)walk->buffer;
    bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task));
    load_registers(walk, regs);
    walk->pc = original_pc(task, walk->pc);
}

__noinline int is_java_vtable(const struct thread_layout *layout, address_t vtable) {
    for (int i = 0; layout && i < MAX_THREAD_VTABLES; i++) {
        if (layout->vtables[i] == vtable)
            return vtable != 0;
    }
    return false;
}

// find_thread starts a record. r15 holds the thread only in Java code, so it is the second choice.
static __noinline int find_thread(struct walker *walker, address_t fs_base) {
    struct walk *walk = walker->walk;
    const struct thread_layout *layout = &walker->jvm->layout.thread;
    struct stack_header *stack = &walk->stack;
    stack->key.labels = (struct labels){.jvm = walker->jvm->id};
    stack->depth = stack->thread = stack->virtual_object = stack->java_thread = 0;
    walk->stack_high = USER_SPACE_END;
    walk->kernel_depth = walk->marked = walk->met_pause = 0;

    address_t thread = layout->slot ? read_word(walker, fs_base + layout->slot) : walk->reg[R15];
    address_t high = read_word(walker, thread + layout->stack_base);
    if (high - walk->reg[RSP] <= read_word(walker, thread + layout->stack_size)) {
        walk->stack_high = high;
        stack->thread = thread;
        stack->java_thread = is_java_vtable(layout, read_word(walker, thread));
    }
    walk->thread_absent = layout->slot && walk->absent;
    return report_absent(walker);
}

// name_task adds what the kernel calls the thread, after find_thread.
static __noinline int name_task(struct walk *walk, struct task_struct *task) {
    __builtin_memcpy(walk->stack.comm, task->comm, sizeof(walk->stack.comm));
    walk->stack.key.labels.tid = innermost_tid(task);
    return 0;
}

static __always_inline void begin_record(struct walker *walker, struct task_struct *task) {
    find_thread(walker, task->thread.fsbase);
    name_task(walker->walk, task);
}

static __noinline int read_anchor_and_continuation(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct thread_layout *layout = &walker->jvm->layout.thread;
    address_t thread = walk->stack.thread;
    const struct continuation_layout *continuation = &walker->jvm->layout.continuation;
    read_user(walker, &walk->anchor, sizeof(walk->anchor), thread + layout->anchor);
    walk->stack.virtual_object = walk->stack.key.labels.virtual_id = 0;
    walk->continuation_entry = continuation->entry ? read_word(walker, thread + continuation->entry) : 0;
    if (!walk->continuation_entry)
        return 0;
    walk->continuation_return = read_word(walker, continuation->return_slot);
    walk->freezing = walk->anchor.sp == walk->continuation_entry;
    walk->frozen.pauses = pause_count(walker);
    walk->frozen.carrier = load_object(walker, read_word(walker, thread + layout->object), true);
    address_t mounted = load_object(walker, read_word(walker, thread + layout->virtual_object), true);
    if (mounted != walk->frozen.carrier) {
        walk->stack.virtual_object = mounted;
        walk->stack.key.labels.virtual_id = read_word(walker, mounted + layout->java_id);
    }
    return 0;
}

static __always_inline void read_java_thread(struct walker *walker) {
    read_anchor_and_continuation(walker);
    read_identity(walker);
}

static __always_inline void begin_step(struct walk *walk) {
    walk->step_marked = walk->absent_code = false;
}

// end_step returns whether the walk is done.
static __always_inline bool end_step(struct walker *walker) {
    struct walk *walk = walker->walk;
    // A failed read gives zeros, so the walk must not continue from whatever the step made of them.
    if (walk->absent) {
        if (!walk->step_marked) {
            walk->phase = PHASE_FRAMES;
            lose_native_frames(walker, MARKER_UNREADABLE_MEMORY);
        }
        report_absent(walker);
    }
    // A walk that ends in a chunk must still check that the chunk has not moved.
    if (walk->phase == PHASE_DONE && walk->frozen.chunk) {
        walk->frozen.ending = true;
        walk->phase = PHASE_CHUNKS;
    }
    return walk->phase == PHASE_DONE;
}

static long walk_step(u64 step, struct walker *walker) {
    struct walk *walk = walker->walk;
    begin_step(walk);
    if (walk->phase == PHASE_SIMULATING) {
        simulation_step(walker);
    } else if (walk->phase == PHASE_DEOPTIMIZING) {
        deoptimization_step(walker);
    } else if (walk->phase == PHASE_CHUNKS) {
        chunk_step(walker);
    } else if (walk->phase == PHASE_FROZEN) {
        frozen_step(walker, NULL);
    } else if (walk->phase == PHASE_KERNEL) {
        append(walk, (struct frame){buffer_word(walk, step * WORD) - (step != 0), .kind = FRAME_KERNEL});
        if (step + 1 >= walk->kernel_depth && walk->phase == PHASE_KERNEL)
            walk->phase = walk->pc ? PHASE_FRAMES : PHASE_DONE;
    } else if (in_code_cache(walker->jvm, walk->pc)) {
        java_step(walker);
    } else {
        if (walk->interrupted && !(walk->java_only && walk->anchor.sp))
            undo_trap(walker);
        native_step(walker);
    }
    return end_step(walker);
}

// walk_stack appends a thread's frames, after find_thread. Any kernel frames wait in the buffer.
static __always_inline int walk_stack(struct walker *walker, bool java_only) {
    struct walk *walk = walker->walk;
    walk->java_only = java_only;
    walk->sp = walk->reg[RSP];
    walk->fp = walk->reg[RBP];
    walk->interrupted = true;
    walk->settled = walk->after_leaf_call = false;

    walk->anchor.sp = walk->continuation_entry = walk->continuation_return = walk->certain_depth = 0;
    walk->blob.start = walk->blob.end = walk->blob.name = walk->method.address = walk->epoch = 0;
    walk->module.start = walk->module.end = walk->left_continuation = 0;
    walk->frozen = (struct frozen){};
    if (walk->stack.java_thread)
        read_java_thread(walker);
    else if (java_only)
        return walk->thread_absent ? fail(walk, MARKER_UNREADABLE_MEMORY) : 0;
    report_absent(walker);
    walk->phase = walk->kernel_depth ? PHASE_KERNEL : PHASE_FRAMES;
    bpf_loop(max_depth + EXTRA_STEPS, walk_step, walker, 0);
    if (walk->phase != PHASE_DONE)
        fail(walk, MARKER_UNKNOWN_INSTRUCTIONS);
    return 0;
}
