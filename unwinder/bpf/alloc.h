// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Allocation: how many bytes an object that missed its TLAB stands for, and which object a watchpoint found.
#pragma once

#include "counts.h"
#include "thinning.h"
#include "walk.h"

// These are the arguments of the event that tells Go of a loop.
enum alloc_argument { ALLOC_CLASS, ALLOC_SIZE };

// A thread is in a loop when this many TLAB refills in a row were caused by this few combinations of class
// and size.
#define REPEATED_REFILLS 16
#define RECENT_SHAPES 4

// The byte counts are values of the JVM's own count for the thread, which has no TLAB waste in it.
struct thread_allocation {
    u64 attachment;
    // Samples already account for the bytes up to counted. The thread can allocate up to limit without
    // hitting a probe.
    u64 counted, limit;
    u32 shapes[RECENT_SHAPES], repeats;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_allocation);
} thread_allocations SEC(".maps");

// share_of returns how many of the bytes that were allocated without a probe hit are attributed to the object
// that did not fit the TLAB. An object of that size is sampled only if it starts in the TLAB's last `size`
// bytes, so those bytes are left for the smaller objects that are sampled later. Leaving all of them is
// unbiased for a rare size, and leaving half for a common one. This leaves an amount in between.
static __always_inline u64 share_of(u64 unsampled, u64 size) {
    return unsampled > size ? unsampled - size + (unsampled - size) * size / unsampled / 3 : 0;
}

// is_in_loop notes what has caused a refill. A thread in a loop may have all its refills at the same
// allocation.
static __always_inline bool is_in_loop(struct thread_allocation *thread, address_t klass, u64 size) {
    u32 shape = mix(klass, size), *recent = thread->shapes;
    if (shape == recent[0] || shape == recent[1] || shape == recent[2] || shape == recent[3])
        return ++thread->repeats >= REPEATED_REFILLS;
    recent[3] = recent[2], recent[2] = recent[1], recent[1] = recent[0], recent[0] = shape;
    thread->repeats = 0;
    return false;
}

// parameter returns one of a function's second to fourth parameters, or 0.
static __always_inline u64 parameter(const struct pt_regs *regs, u8 index) {
    u64 second = regs->si, third = regs->dx, fourth = regs->cx;
    // The verifier takes only loads from fixed places of the context.
    barrier_var(second);
    barrier_var(third);
    barrier_var(fourth);
    return index == 1 ? second : index == 2 ? third : index == 3 ? fourth : 0;
}

static __always_inline u64 own_word(address_t from) {
    u64 word;
    bpf_probe_read_user(&word, WORD, (void *)from);
    return word;
}

// allocated_so_far returns the JVM's count for the present thread, with the object at hand, or 0. Only Java
// threads allocate, so this needs none of find_thread's checks, unless the thread is taken from r15.
static __always_inline u64 allocated_so_far(const struct pt_regs *regs, struct task_struct *task,
                                            const struct thread_layout *layout,
                                            const struct allocation_site *site) {
    address_t thread = regs->r15;
    if (layout->slot)
        thread = own_word(task->thread.fsbase + layout->slot);
    else if (own_word(thread + layout->stack_base) - regs->sp > own_word(thread + layout->stack_size))
        return 0;
    u64 in_tlab = site->tlab_end ? own_word(thread + site->tlab_end) - own_word(thread + site->tlab_start)
                                 : parameter(regs, site->size_parameter);
    return own_word(thread + site->retired) + in_tlab;
}

// weigh_allocation finds the bytes that an object represents: its own, and a share of those that fitted a
// TLAB.
static __always_inline void weigh_allocation(struct allocation *a, struct thread_allocation *thread,
                                             const struct site *site, u64 allocated, u64 new_tlab) {
    u64 before = allocated - a->size, attachment = (u64)site->attachments << 32 | site->pair;
    // A native thread that attaches to the JVM a second time counts from 0 again.
    if (thread->attachment != attachment || thread->counted > allocated)
        thread->attachment = attachment, thread->counted = thread->limit = before;
    // No object follows the last TLAB of a thread that ends. And JDK 8's interpreter and C1 code can take
    // memory from eden themselves, and pass no probe.
    u64 seen_up_to = a->size ? thread->limit : thread->counted;
    if (before > seen_up_to) {
        a->unseen = before - seen_up_to;
        thread->counted += a->unseen;
        thread->limit = before;
    }
    thread->limit = new_tlab ? before + new_tlab : thread->limit + a->size;
    a->weight = a->size + (before > thread->counted ? share_of(before - thread->counted, a->size) : 0);
    thread->counted += a->weight;
}

// note_allocation accounts for a hit, and returns whether it needs a record. Few do, and the others end
// before any walk's state is touched.
static __noinline bool note_allocation(const struct pt_regs *regs, struct jvm *jvm, struct site *site,
                                       struct allocation *a) {
    struct task_struct *task = bpf_get_current_task_btf();
    nanoseconds_t now = bpf_ktime_get_ns();
    a->weight = a->size = parameter(regs, site->allocation.size_parameter);
    u64 allocated = allocated_so_far(regs, task, &jvm->layout.thread, &site->allocation);
    struct thread_allocation *thread =
        bpf_task_storage_get(&thread_allocations, task, NULL, a->size ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
    if (thread && allocated >= a->size) {
        u64 new_tlab = parameter(regs, site->allocation.new_tlab_parameter);
        weigh_allocation(a, thread, site, allocated, new_tlab);
        a->in_loop = new_tlab && is_in_loop(thread, regs->di, a->size) && site->emit &&
                     (s64)(now - site->last_sent) > (s64)jvm->loop_notice_period;
    }
    if (a->in_loop)
        site->last_sent = now;
    if (!a->size)
        a->weight = 0;
    __sync_fetch_and_add(&site->count, 1);
    __sync_fetch_and_add(&site->weight, a->weight + a->unseen);
    a->value = a->weight ? thin_out(&site->thinning, a->weight, now) : 0;
    return a->value || a->unseen || a->in_loop;
}

// describe_allocation starts the record of a hit that note_allocation has kept. It returns whether that is a
// sample.
static __noinline bool describe_allocation(struct walker *walker, struct task_struct *task,
                                           struct sample_total *total) {
    struct walk *walk = walker->walk;
    const struct allocation *a = &walk->allocation;
    walk->event.arguments[ALLOC_CLASS] = walk->reg[RDI], walk->event.arguments[ALLOC_SIZE] = a->size;
    begin_record(walker, task);
    walk->stack.key.labels.purpose = PURPOSE_ALLOC;
    if (a->unseen) {
        append_marker(walk, MARKER_UNSEEN_ALLOCATION);
        count_stack(walker, 0, a->unseen);
        walk->stack.depth = 0;
    }
    if (a->in_loop) {
        walk->event.quiet = false;
        send(walker, RECORD_EVENT);
    }
    if (!a->value || !a->size)
        return false;
    // One sample cannot be split, so it is assigned at random to one part of the weight, in proportion.
    walk->stack.key.labels.in_tlab = random_below(a->weight) >= a->size;
    *total = (struct sample_total){a->value * COUNT_UNIT / a->size, a->value};
    return true;
}

// unwinder/watchpoint.go explains these.
enum watch_argument {
    WATCH_RETIRED,
    WATCH_TLAB_START,
    WATCH_TLAB_TOP,
    WATCH_ADDRESS,
    WATCH_SIZE,
    WATCH_CLASS
};

// try_object tests whether a register points to the TLAB's newest object, with its header complete.
static long try_object(u64 reg, struct walker *walker) {
    const struct object_fields *fields = &walker->jvm->layout.fields;
    u64 *argument = walker->walk->event.arguments;
    address_t object = walker->walk->reg[reg & (REGISTERS - 1)];
    // A write to the first word comes before that of the class, which is then still an earlier object's.
    if (object < argument[WATCH_TLAB_START] || object >= argument[WATCH_ADDRESS] || object % WORD)
        return 0;
    address_t klass = follow(walker, READ_KLASS, object);
    s32 helper = read_u32(walker, klass + fields->layout_helper);
    u64 size = helper & ~(WORD - 1);
    if (helper < 0)
        size = (u8)(helper >> 16) + ((u64)read_u32(walker, object + fields->array_length) << (helper & 3));
    if (!helper || argument[WATCH_TLAB_TOP] - (object + size) >= 2 * WORD)
        return 0;
    argument[WATCH_SIZE] = argument[WATCH_TLAB_TOP] - object;
    argument[WATCH_CLASS] = klass;
    return 1;
}

// find_watched_object finds the size and class of the object that is being initialised, or leaves them 0.
static __noinline int find_watched_object(struct walker *walker) {
    bpf_loop(REGISTERS, try_object, walker, 0);
    // Most registers hold no object, so a failed read here is no reason to page anything in.
    walker->walk->absent = 0;
    return 0;
}
