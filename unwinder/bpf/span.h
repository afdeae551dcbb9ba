// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The ids of the application's current span. Package tracer shows the way to them, and finds its offsets.
#pragma once

#include "objects.h"

#define MAX_LOCAL_PROBES 64
#define MAX_CONTEXT_ENTRIES 64

// A ThreadLocalMap is probed in order from a ThreadLocal's hash, up to an empty slot.
static long probe_locals(u64 step, struct walker *walker) {
    const struct tracer *tracer = &walker->jvm->tracer;
    struct span_search *search = &walker->walk->span;
    u32 hash = tracer->storages[search->storage % MAX_TRACERS];
    address_t entry = load_element(walker, (hash + search->probe++) & (walker->walk->array.length - 1));
    address_t local = load_field(walker, entry, tracer->referent);
    if (entry && (!local || read_u32(walker, local + tracer->local_hash) != hash))
        return 0;
    search->found = load_field(walker, entry, tracer->entry_value);
    search->probe = 0;
    return search->found || ++search->storage >= tracer->storage_count;
}

static long load_key(u64 index, struct walker *walker) {
    const struct span_key *key = &walker->jvm->tracer.keys[index % MAX_TRACERS];
    address_t object =
        key->statics ? load_field(walker, load_object(walker, key->statics, true), key->field) : 0;
    walker->walk->span.keys[index % MAX_TRACERS] = object;
    return 0;
}

// A context's array has keys and values in turn. Other keys have spans too, such as the request's first.
static long match_entry(u64 index, struct walker *walker) {
    struct span_search *search = &walker->walk->span;
    address_t key = load_element(walker, 2 * index), *keys = search->keys;
    if (!key || (key != keys[0] && key != keys[1] && key != keys[2] && key != keys[3]))
        return 0;
    search->found = load_element(walker, 2 * index + 1);
    return 1;
}

// copy_fields gives the offsets of a class, if it is one with this role.
__noinline int copy_fields(const struct tracer *tracer, address_t klass, u32 role, struct tracer_class *to) {
    for (int i = 0; tracer && to && i < MAX_TRACER_CLASSES; i++) {
        if (tracer->classes[i].klass == klass && tracer->classes[i].role == role) {
            *to = tracer->classes[i];
            return true;
        }
    }
    return false;
}

static __noinline bool plays(struct walker *walker, address_t object, enum tracer_role role) {
    return object && copy_fields(&walker->jvm->tracer, follow(walker, READ_KLASS, object), role,
                                 &walker->walk->span.class);
}

#define IS_DIGIT 0x10
#define DIGIT(c, value) [c] = IS_DIGIT | (value)

// clang-format off
static const u8 hex_digits[256] = {
    DIGIT('0', 0), DIGIT('1', 1), DIGIT('2', 2), DIGIT('3', 3), DIGIT('4', 4), DIGIT('5', 5), DIGIT('6', 6),
    DIGIT('7', 7), DIGIT('8', 8), DIGIT('9', 9), DIGIT('a', 10), DIGIT('b', 11), DIGIT('c', 12),
    DIGIT('d', 13), DIGIT('e', 14), DIGIT('f', 15),
};
// clang-format on

struct hex_text {
    u8 bytes[32];
};

// parse_hex reads 16 digits of one or two bytes each. Nothing else from the heap gets past it.
__noinline int parse_hex(const struct hex_text *text, u32 wide, u64 *id) {
    if (!text || !id)
        return false;
    u64 value = 0, valid = IS_DIGIT, high = 0;
    wide &= 1;
    for (u32 i = 0; i < 16; i++) {
        u64 at = i << wide;
        barrier_var(at);
        u8 digit = hex_digits[text->bytes[at % sizeof(*text)]];
        high |= text->bytes[2 * i + 1];
        valid &= digit;
        value = value << 4 | (digit & 0xf);
    }
    *id = __builtin_bswap64(value);
    return valid && !(wide && high);
}

// read_id reads a String of 16 digits for each word of an id.
static __noinline bool read_id(struct walker *walker, address_t string, u64 *id, u32 words) {
    struct walk *walk = walker->walk;
    if (!open_array(walker, load_field(walker, string, walker->jvm->tracer.string_value)))
        return false;
    u64 size = (u64)walk->array.length << walk->array.shift;
    u32 wide = size == 32 * words;
    if (size != (16 * words) << wide || !read_buffer(walker, size, walk->array.elements))
        return false;
    u64 second = 16 << wide;
    barrier_var(second);
    return parse_hex((struct hex_text *)walk->buffer, wide, id) &&
           (words == 1 || parse_hex((struct hex_text *)(walk->buffer + second % 64), wide, id + 1));
}

static __always_inline address_t find_span(struct walker *walker) {
    const struct tracer *tracer = &walker->jvm->tracer;
    const struct thread_layout *layout = &walker->jvm->layout.thread;
    struct span_search *search = &walker->walk->span;
    address_t slot = walker->walk->stack.thread + (layout->virtual_object ?: layout->object);
    address_t thread = load_object(walker, layout->object_is_handle ? read_word(walker, slot) : slot, true);
    address_t table = load_field(walker, load_field(walker, thread, tracer->locals), tracer->table);
    if (!table || !open_array(walker, table))
        return 0;
    search->storage = search->probe = search->found = 0;
    bpf_loop(MAX_LOCAL_PROBES, probe_locals, walker, 0);
    if (!plays(walker, search->found, TRACER_CONTEXT) ||
        !open_array(walker, load_field(walker, search->found, search->class.fields[0])))
        return 0;
    bpf_loop(MAX_TRACERS, load_key, walker, 0);
    search->found = 0;
    u32 entries = walker->walk->array.length / 2;
    bpf_loop(entries < MAX_CONTEXT_ENTRIES ? entries : MAX_CONTEXT_ENTRIES, match_entry, walker, 0);
    return search->found;
}

static __noinline bool read_ids(struct walker *walker) {
    struct span_search *search = &walker->walk->span;
    struct span_ids *ids = &walker->walk->stack.key.labels.span;
    const u16 *fields = search->class.fields;
    address_t span = find_span(walker);
    if (!plays(walker, span, TRACER_SPAN))
        return false;
    address_t context = load_field(walker, span, fields[0]);
    if (!plays(walker, context, TRACER_SPAN_CONTEXT) ||
        !read_id(walker, load_field(walker, context, fields[0]), ids->trace, 2) ||
        !read_id(walker, load_field(walker, context, fields[1]), &ids->span, 1))
        return false;
    address_t flags = load_field(walker, context, fields[2]);
    walker->walk->stack.key.labels.sampled =
        plays(walker, flags, TRACER_FLAGS) && (read_u8(walker, flags + fields[0]) & 1);
    return true;
}

// read_span labels a record with its thread's span, or with none. It returns false if a GC got in the way.
//
// Only the thread itself changes its span, and it is not running. But a GC pause does not wait for a thread
// outside Java code, and a concurrent collector can free an old copy at any time. A second read then differs.
static __always_inline bool read_span(struct walker *walker) {
    struct walk *walk = walker->walk;
    struct labels *labels = &walk->stack.key.labels;
    if (!span_links || !walker->jvm->tracer.storage_count || !walk->stack.java_thread)
        return true;
    walk->span.pauses = pause_count(walker);
    bool still = !(walk->span.pauses & 1), found = still && read_ids(walker);
    if (found && walker->jvm->layout.movement.concurrent) {
        walk->span.first = labels->span;
        still = read_ids(walker) && labels->span.span == walk->span.first.span &&
                labels->span.trace[0] == walk->span.first.trace[0] &&
                labels->span.trace[1] == walk->span.first.trace[1];
    }
    if (!still || pause_count(walker) != walk->span.pauses)
        still = found = walk->absent = 0;
    if (!found)
        labels->span = (struct span_ids){}, labels->sampled = false;
    report_absent(walker);
    return still;
}
