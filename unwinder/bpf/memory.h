// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reading the JVM's memory. Nothing here or elsewhere writes to it.
#pragma once

#include "capture.h"

// Linux maps nothing below this, so a read there has followed a null pointer.
#define LOWEST_ADDRESS 0x10000
#define USER_SPACE_END (1ULL << 56)
// Requests to page memory in are limited per window of an eighth of a second.
#define FAULT_WINDOW_SHIFT 27
#define FAULTS_PER_WINDOW 128

// read_user reads all that a stack is made of, so that a capture has it. It clears the destination when it
// fails.
static __always_inline bool read_user(struct walker *walker, void *to, u32 size, address_t from) {
    long error;
    if (capturing && walker->capture)
        capture_read(walker->capture, size, from);
    if (replaying)
        error = replay_read(walker->walk, to, size, from);
    else if (walker->remote)
        error = bpf_copy_from_user_task(to, size, (void *)from, walker->remote, 0);
    else
        error = bpf_probe_read_user(to, size, (void *)from);
    if (error && from - LOWEST_ADDRESS < USER_SPACE_END)
        walker->walk->absent = from;
    return !error;
}

// report_absent asks Go to read a page that is not resident, which brings it back for the next walk. A timer
// or a uprobe cannot wait for a page, and the JVM may never again touch the metadata of a running method.
static __noinline int report_absent(struct walker *walker) {
    struct walk *walk = walker->walk;
    struct jvm *jvm = walker->jvm;
    struct fault fault = {RECORD_FAULT, jvm->id, walk->absent};
    walk->absent = 0;
    if (!send_faults || !fault.address || (fault.address ^ walk->asked) < PAGE_SIZE)
        return 0;
    walk->asked = fault.address;
    u16 window = bpf_ktime_get_ns() >> FAULT_WINDOW_SHIFT;
    if (jvm->fault_window != window)
        jvm->fault_window = window, jvm->faults = 0;
    if (jvm->faults < FAULTS_PER_WINDOW) {
        jvm->faults++;
        bpf_ringbuf_output(&records, &fault, sizeof(fault), BPF_RB_FORCE_WAKEUP);
    }
    return 0;
}

static __always_inline void release_walk(struct walker *walker) {
    report_absent(walker);
    barrier();
    *(volatile u32 *)&walker->walk->busy = 0;
}

#define READER(name, type)                                                                                   \
    static __always_inline type name(struct walker *walker, address_t from) {                                \
        type value;                                                                                          \
        read_user(walker, &value, sizeof(value), from);                                                      \
        return value;                                                                                        \
    }

READER(read_u8, u8)
READER(read_u16, u16)
READER(read_u32, u32)
READER(read_word, u64)

static __always_inline bool read_buffer(struct walker *walker, u64 size, address_t from) {
    barrier_var(size);
    return size <= BUFFER_SIZE && read_user(walker, walker->walk->buffer, size, from);
}

static __always_inline u64 buffer_word(struct walk *walk, u64 offset) {
    barrier_var(offset);
    return *(u64 *)&walk->buffer[offset & (BUFFER_SIZE - 1)];
}

static __always_inline address_t widen(const struct compression *compression, u64 narrow) {
    return narrow ? compression->base + (narrow << compression->shift) : 0;
}

// Generational ZGC has one of bits 12 to 15 set, and the address starts just above that bit.
static __always_inline address_t uncolor(struct walker *walker, u64 pointer) {
    if (!walker->jvm->layout.objects.colored_low_bits)
        return pointer;
    u64 bit = (pointer >> 12) & 0xf;
    return pointer >> (13 + (bit >> 1) - (bit >> 3));
}

// read_root reads an uncompressed reference.
static __always_inline address_t read_root(struct walker *walker, address_t slot) {
    return uncolor(walker, read_word(walker, slot));
}

static __noinline u64 follow(struct walker *walker, enum path_read read, address_t address) {
    const struct object_format *objects = &walker->jvm->layout.objects;
    switch (read) {
    case READ_ADDRESS:
        return address;
    case READ_1:
        return read_u8(walker, address);
    case READ_2:
        return read_u16(walker, address);
    case READ_4:
        return read_u32(walker, address);
    case READ_REFERENCE:
        if (objects->oops.enabled)
            return widen(&objects->oops, read_u32(walker, address));
        return read_root(walker, address);
    case READ_ROOT:
        return read_root(walker, address);
    case READ_KLASS:
        if (objects->mark_klass_shift)
            return widen(&objects->klasses, read_word(walker, address) >> objects->mark_klass_shift);
        if (objects->klasses.enabled)
            return widen(&objects->klasses, read_u32(walker, address + WORD));
        return read_word(walker, address + WORD);
    default:
        return read_word(walker, address);
    }
}

struct path_cursor {
    struct walker *walker;
    const struct path *path;
};

// The value is kept in the buffer, where the verifier does not track it around the loop.
static long path_step(u64 step, struct path_cursor *cursor) {
    u64 *value = (u64 *)cursor->walker->walk->buffer;
    if (step >= MAX_PATH_STEPS || cursor->path->reads[step] == READ_NOTHING || *value == 0)
        return 1;
    *value = follow(cursor->walker, cursor->path->reads[step], *value + cursor->path->offsets[step]);
    return 0;
}

// evaluate gives 0 for a path through a null or unreadable pointer.
static __noinline u64 evaluate(struct walker *walker, const struct path *path) {
    struct walk *walk = walker->walk;
    u64 *value = (u64 *)walk->buffer;
    *value = path->addend;
    if (path->base == BASE_REGISTER)
        *value += walk->reg[path->reg & (REGISTERS - 1)];
    else if (path->base == BASE_THREAD)
        *value = walk->stack.java_thread ? *value + walk->stack.thread : 0;
    else if (path->base == BASE_BEGIN)
        *value += walk->event.begin_arguments[path->reg & (MAX_ARGUMENTS - 1)];
    struct path_cursor cursor = {walker, path};
    bpf_loop(MAX_PATH_STEPS, path_step, &cursor, 0);
    return *value;
}
