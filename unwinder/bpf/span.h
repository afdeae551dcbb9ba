// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The application's current span and endpoint. Package tracer compiles the paths that lead to them from a
// Thread, and explains each operation. This file only follows such a program, and knows no tracer.
#pragma once

#include "objects.h"

// This many steps are carried out at most. Each slot of a table or an array that is searched is one.
#define MAX_TURNS 1024
#define HASH_BITS 0x7fffffff

// These are by the JVM's id. They would not fit its task storage, which newer kernels limit to 8 KiB.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 4096);
    __type(key, u32);
    __type(value, struct tracer_program);
} tracer_programs SEC(".maps");

// Go looks a name up here the first time that it sees its hash in a sample's labels.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, u64);
    __type(value, struct endpoint_name);
} endpoint_names SEC(".maps");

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

// parse_hex reads 16 digits of one or two bytes each. No other text gets past it.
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

// read_id reads the open array, which has 16 digits for each word of an id.
static __noinline bool read_id(struct walker *walker, u64 *id, u32 words) {
    struct walk *walk = walker->walk;
    u64 size = (u64)walk->array.length << walk->array.shift;
    u32 wide = size == 32 * words;
    if (size != (16 * words) << wide || !read_buffer(walker, size, walk->array.elements))
        return false;
    u64 second = 16 << wide;
    barrier_var(second);
    return parse_hex((struct hex_text *)walk->buffer, wide, id) &&
           (words == 1 || parse_hex((struct hex_text *)(walk->buffer + second % 64), wide, id + 1));
}

static __always_inline bool read_number(struct walker *walker, address_t from, u64 size) {
    s64 *number = &walker->walk->span.number;
    *number = 0;
    barrier_var(size);
    if (size > WORD || !read_user(walker, number, size, from))
        return false;
    if (size == sizeof(s32))
        *number = (s32)*number;
    return true;
}

// read_text copies the start of the open array, which is a String's. The number is the String's coder.
static __always_inline bool read_text(struct walker *walker, struct text_size *to, u8 *text, u64 limit) {
    struct walk *walk = walker->walk;
    u64 whole = (u64)walk->array.length << walk->array.shift, size = whole < limit ? whole : limit;
    if (walk->array.shift > 1)
        return false;
    // The hash takes whole words.
    u64 last_word = size / WORD;
    barrier_var(last_word);
    if (last_word < limit / WORD)
        ((u64 *)text)[last_word] = 0;
    *to = (struct text_size){size, walk->array.shift || walk->span.number, whole > limit};
    barrier_var(size);
    if (size <= limit && read_user(walker, text, size, walk->array.elements))
        return true;
    to->bytes = 0;
    return false;
}

// hash_name returns 0 only for an empty name.
__noinline u64 hash_name(const struct endpoint_name *name, u32 jvm) {
    if (!name || !(name->method_size.bytes | name->route_size.bytes))
        return 0;
    const u64 *method = (const u64 *)name->method, *route = (const u64 *)name->route;
    u64 hash = mix(mix(1, jvm), *(const u64 *)&name->method_size);
    for (u32 i = 0; i < MAX_HTTP_METHOD / WORD && i * WORD < name->method_size.bytes; i++)
        hash = mix(hash, method[i]);
    for (u32 i = 0; i < MAX_ROUTE / WORD && i * WORD < name->route_size.bytes; i++)
        hash = mix(hash, route[i]);
    return hash | 1;
}

static __always_inline address_t element_slot(const struct array *array, u64 index) {
    return index < array->length ? array->elements + (index << array->shift) : 0;
}

// slot_of returns where the reference is that a step loads, or 0 if there is none.
static __always_inline address_t slot_of(const struct walk *walk, const struct tracer_step *step) {
    const struct span_search *search = &walk->span;
    switch (step->op) {
    case OP_FIELD:
        return search->object + step->offset;
    case OP_ROOT:
        return step->value;
    case OP_ELEMENT:
        return element_slot(&walk->array, search->key);
    case OP_BUCKET:
        return element_slot(&walk->array, (search->key + search->index) & (walk->array.length - 1));
    default:
        return element_slot(&walk->array, search->index);
    }
}

// steer carries out a step that reads no memory, and returns false if it fails. It is a global function, so
// that the verifier checks it only once.
__noinline int steer(struct span_search *search, const struct tracer_step *step) {
    if (!search || !step)
        return false;
    switch (step->op) {
    case OP_TRY:
        search->choices[search->tries % MAX_NESTING] =
            (struct choice){search->object, step->next, search->calls};
        return search->tries++ < MAX_NESTING || (search->tries = 0);
    case OP_BACK:
        search->object = search->choices[--search->tries % MAX_NESTING].object;
        break;
    case OP_KEEP:
        search->tries--;
        break;
    case OP_CALL:
        if (search->calls >= MAX_NESTING)
            return false;
        search->returns[search->calls++ % MAX_NESTING] = search->next;
        break;
    case OP_RETURN:
        search->next = search->returns[--search->calls % MAX_NESTING];
        return true;
    case OP_IF_EQUAL:
        if (search->number != step->value)
            return true;
        break;
    case OP_IF_KEY:
        if (search->object != search->key)
            return true;
        break;
    case OP_SAME_HASH:
        return !((search->number ^ search->key) & HASH_BITS);
    case OP_AT_LEAST:
        return search->number >= step->value;
    case OP_HAS_BITS:
        return (search->number & step->value) != 0;
    case OP_KEY:
        search->key = step->value, search->index = 0;
        return true;
    case OP_OBJECT_KEY:
        search->key = search->object, search->index = 0;
        return true;
    case OP_ADVANCE:
        search->index += step->value;
        break;
    case OP_UNKNOWN:
        if (!search->naming)
            search->unknown = search->number;
        return false;
    case OP_TRACE_HIGH:
        search->ids.trace[0] = __builtin_bswap64(search->number);
        return true;
    case OP_TRACE_LOW:
        search->ids.trace[1] = __builtin_bswap64(search->number);
        return true;
    case OP_SPAN:
        search->ids.span = __builtin_bswap64(search->number);
        return true;
    case OP_SAMPLED:
        return search->sampled = true;
    case OP_FOUND:
        search->found = search->ids.span != 0;
        return true;
    case OP_NAMING:
        return search->naming = true;
    case OP_REQUEST:
        search->request = search->object;
        return true;
    default:
        return false;
    }
    search->next = step->next;
    return true;
}

static __always_inline bool perform(struct walker *walker, const struct tracer_step *step) {
    struct span_search *search = &walker->walk->span;
    struct endpoint_name *name = &search->name;
    address_t slot;
    switch (step->op) {
    case OP_FIELD ... OP_INDEXED:
        slot = slot_of(walker->walk, step);
        search->object = slot ? load_object(walker, slot, step->op == OP_ROOT) : 0;
        return search->object;
    case OP_OPEN:
        return open_array(walker, search->object);
    case OP_CLASS:
        return (search->number = follow(walker, READ_KLASS, search->object));
    case OP_NUMBER:
        return read_number(walker, search->object + step->offset, step->value);
    case OP_TRACE_HEX:
        return read_id(walker, search->ids.trace, 2);
    case OP_SPAN_HEX:
        return read_id(walker, &search->ids.span, 1);
    case OP_METHOD:
        return read_text(walker, &name->method_size, name->method, MAX_HTTP_METHOD);
    case OP_ROUTE:
        return read_text(walker, &name->route_size, name->route, MAX_ROUTE);
    default:
        return steer(search, step);
    }
}

struct program_run {
    struct walker *walker;
    const struct tracer_program *program;
};

// take_step ends the loop when a step fails and nothing is left to try, which is how every program ends.
static long take_step(u64 turn, struct program_run *run) {
    struct span_search *search = &run->walker->walk->span;
    if (perform(run->walker, &run->program->steps[search->next++ % MAX_TRACER_STEPS]))
        return 0;
    if (!search->tries)
        return 1;
    const struct choice *choice = &search->choices[--search->tries % MAX_NESTING];
    search->object = choice->object, search->next = choice->next, search->calls = choice->calls;
    return 0;
}

// search_span runs the program, and returns a hash of what it has found, or 0 for nothing.
static __noinline u64 search_span(struct walker *walker) {
    const struct thread_layout *layout = &walker->jvm->layout.thread;
    const struct stack_header *stack = &walker->walk->stack;
    struct span_search *search = &walker->walk->span;
    __builtin_memset(search, 0, __builtin_offsetof(struct span_search, pauses));
    *(u64 *)&search->name.method_size = 0;
    address_t slot = stack->thread + (layout->virtual_object ?: layout->object);
    if (stack->thread)
        search->object = load_object(walker, layout->object_is_handle ? read_word(walker, slot) : slot, true);
    else
        search->object = stack->virtual_object;
    struct program_run run = {walker, bpf_map_lookup_elem(&tracer_programs, &walker->jvm->id)};
    if (search->object && run.program)
        bpf_loop(MAX_TURNS, take_step, &run, 0);
    search->endpoint = hash_name(&search->name, walker->jvm->id);
    if (!search->found)
        return search->endpoint ^ search->unknown;
    return mix(mix(mix(search->endpoint, search->ids.trace[0]), search->ids.trace[1]), search->ids.span) | 1;
}

static __always_inline void label_span(struct walk *walk) {
    struct labels *labels = &walk->stack.key.labels;
    struct span_search *search = &walk->span;
    if (search->found) {
        labels->span = search->ids, labels->sampled = search->sampled, labels->request = search->request;
    } else {
        labels->request = search->unknown;
    }
    labels->endpoint = search->endpoint;
    if (search->endpoint && !bpf_map_lookup_elem(&endpoint_names, &search->endpoint))
        bpf_map_update_elem(&endpoint_names, &search->endpoint, &search->name, BPF_NOEXIST);
}

// read_span labels a record with its thread's span and endpoint, or with none. Without a JavaThread, it reads
// those of the record's virtual thread. It returns false if a GC got in the way.
//
// Only the thread itself changes its span, and it is not running. But a GC pause does not wait for a thread
// outside Java code, and a concurrent collector can free an old copy at any time. A second read then differs.
static __always_inline bool read_span(struct walker *walker) {
    struct walk *walk = walker->walk;
    struct labels *labels = &walk->stack.key.labels;
    if (!span_links || !walker->jvm->tracer.enabled ||
        !(walk->stack.thread ? walk->stack.java_thread : walk->stack.virtual_object))
        return true;
    labels->span = (struct span_ids){};
    labels->sampled = labels->endpoint = labels->request = 0;
    walk->span.pauses = pause_count(walker);
    bool still = !(walk->span.pauses & 1);
    walk->span.first = still ? search_span(walker) : 0;
    if (walk->span.first && walker->jvm->layout.movement.concurrent)
        still = search_span(walker) == walk->span.first;
    if (!still || pause_count(walker) != walk->span.pauses)
        still = walk->absent = 0;
    else
        label_span(walk);
    report_absent(walker);
    return still;
}

static __always_inline bool in_request(const struct labels *labels) {
    return labels->span.span || labels->endpoint;
}
