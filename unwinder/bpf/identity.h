// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A Java thread's id and name. They are read with each stack, since a pool may rename a thread for each task.
#pragma once

#include "objects.h"
#include "recall.h"

// This is a bit of java.lang.Thread's status.
#define RUNNABLE 0x4

// hash_identity never returns 0.
__noinline u64 hash_identity(const struct thread_identity *identity) {
    if (!identity)
        return 1;
    u64 hash = mix(mix(1, identity->java_id), identity->name_size << 1 | identity->wide);
    const u64 *words = (const u64 *)identity->name;
    for (u32 i = 0; i < MAX_THREAD_NAME / WORD && i * WORD < identity->name_size; i++)
        hash = mix(hash, words[i]);
    return hash | 1;
}

// thread_object returns Thread.currentThread(), which is the virtual thread while one is mounted.
static __always_inline address_t thread_object(struct walker *walker) {
    const struct thread_layout *layout = &walker->jvm->layout.thread;
    const struct stack_header *stack = &walker->walk->stack;
    if (stack->virtual_object)
        return stack->virtual_object;
    address_t slot = stack->thread + layout->object;
    return load_object(walker, layout->object_is_handle ? read_word(walker, slot) : slot, true);
}

static __always_inline bool copy_identity(struct walker *walker) {
    const struct name_layout *layout = &walker->jvm->names;
    struct walk *walk = walker->walk;
    struct thread_identity *identity = &walk->stack.identity;
    address_t thread = thread_object(walker), name = load_field(walker, thread, layout->thread_name);
    if (name && recall_name(walker, thread, name))
        return true;
    if (!name || follow(walker, READ_KLASS, name) != layout->string_class ||
        !open_array(walker, load_field(walker, name, layout->string_value)) || walk->array.shift > 1)
        return false;
    identity->java_id = read_word(walker, thread + walker->jvm->layout.thread.java_id);
    identity->wide = !layout->string_coder || read_u8(walker, name + layout->string_coder);
    u64 size = identity->name_size = walk->array.length << walk->array.shift;
    if (size > MAX_THREAD_NAME)
        size = MAX_THREAD_NAME;
    // The hash takes whole words.
    u64 last_word = size / WORD;
    barrier_var(last_word);
    if (last_word < MAX_THREAD_NAME / WORD)
        ((u64 *)identity->name)[last_word] = 0;
    barrier_var(size);
    return size <= MAX_THREAD_NAME && read_user(walker, identity->name, size, walk->array.elements);
}

// read_identity labels a record with its thread's id and name, after read_java_thread. The label stays 0 if
// they cannot be read, as during a GC pause, when a reference may lead to some other string.
static __noinline int read_identity(struct walker *walker) {
    struct walk *walk = walker->walk;
    walk->stack.key.labels.identity = 0;
    if (!walker->jvm->names.string_class)
        return 0;
    report_absent(walker);
    u64 pauses = walk->name_pauses = pause_count(walker);
    bool copied = !(pauses & 1) && copy_identity(walker) && !walk->absent;
    walk->met_pause = (pauses & 1) || pause_count(walker) != pauses;
    if (walk->met_pause)
        walk->absent = 0;
    else if (copied)
        walk->stack.key.labels.identity = hash_identity(&walk->stack.identity);
    if (!walk->stack.key.labels.identity)
        walk->known_name.name = 0;
    return report_absent(walker);
}
