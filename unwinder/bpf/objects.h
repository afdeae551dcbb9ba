// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Following references in the Java heap, which a garbage collector may be moving.
#pragma once

#include "memory.h"

// ZGC's forwarding tables. hotspot/oops/zgc.go follows the same rules, and explains them.
#define Z_GRANULE_SHIFT 21
#define Z_INDEX_SHIFT 46
#define Z_OFFSET_MASK ((1ULL << 45) - 1)
#define Z_REMEMBERED (3 << 4)
#define Z_PROBES 64
#define Z_VIEWS 3
// Shenandoah leaves an object's new address in the old copy's mark word, with these bits.
#define FORWARDED 3

// pause_count is odd while a collector has the world stopped, and changes with each collection.
static __always_inline u64 pause_count(struct walker *walker) {
    const struct movement_layout *layout = &walker->jvm->layout.movement;
    return (u64)read_u32(walker, layout->collections) << 1 | read_u8(walker, layout->active);
}

static __always_inline u32 wang_hash(u32 key) {
    key = (key << 15) + ~key;
    key = (key ^ key >> 12) * 5;
    key = (key ^ key >> 4) * 2057;
    return key ^ key >> 16;
}

static long probe_forwarding(u64 probe, struct walker *walker) {
    struct z_search *z = &walker->walk->z;
    z->entry = read_word(walker, z->entries + ((wang_hash(z->index) + probe) & z->mask) * WORD);
    return !(z->entry & 1) || z->entry >> Z_INDEX_SHIFT == z->index;
}

static __always_inline address_t find_forwarding(struct walker *walker, u64 reference, u64 offset) {
    const struct z_layout *layout = &walker->jvm->layout.movement.z;
    u64 slot = (offset >> Z_GRANULE_SHIFT) * WORD;
    if (!layout->young)
        return read_word(walker, layout->old + slot);
    if (reference & read_word(walker, layout->old_good))
        return read_word(walker, layout->young + slot);
    bool old =
        (reference & read_word(walker, layout->young_good)) || (reference & Z_REMEMBERED) == Z_REMEMBERED;
    return (old ? 0 : read_word(walker, layout->young + slot)) ?: read_word(walker, layout->old + slot);
}

static __always_inline address_t z_forward(struct walker *walker, u64 reference, address_t object) {
    const struct z_layout *layout = &walker->jvm->layout.movement.z;
    u64 offset = object & layout->offset_mask;
    address_t page = find_forwarding(walker, reference, offset);
    if (!page)
        return object;
    struct z_search *z = &walker->walk->z;
    z->index =
        (offset - read_word(walker, page + layout->page_start)) >> read_u8(walker, page + layout->alignment);
    z->mask = read_u32(walker, page + layout->length) - 1;
    z->entries = page + layout->entries_at;
    bpf_loop(Z_PROBES, probe_forwarding, walker, 0);
    if (!(z->entry & 1))
        return object;
    return z->entry >> Z_INDEX_SHIFT == z->index ? object - offset + (z->entry >> 1 & Z_OFFSET_MASK) : 0;
}

// Without generations the heap is mapped three times, once for each color. A page is resident only in the
// views through which the JVM has touched it.
static long try_view(u64 index, struct walker *walker) {
    u64 mask = walker->jvm->layout.movement.z.offset_mask, word;
    address_t *object = &walker->walk->z.object, absent = walker->walk->absent;
    *object = (*object & mask) | (mask + 1) << (Z_VIEWS - 1 - index);
    bool resident = read_user(walker, &word, WORD, *object);
    walker->walk->absent = absent;
    return resident;
}

static __always_inline address_t z_locate(struct walker *walker, u64 reference, address_t object) {
    const struct z_layout *layout = &walker->jvm->layout.movement.z;
    struct z_search *z = &walker->walk->z;
    z->object =
        reference & read_word(walker, layout->bad_mask) ? z_forward(walker, reference, object) : object;
    if (!layout->young && z->object)
        bpf_loop(Z_VIEWS, try_view, walker, 0);
    return z->object;
}

// load_object returns where the object that a slot refers to is now, or 0. A root is a slot outside the heap.
static __noinline address_t load_object(struct walker *walker, address_t slot, bool root) {
    const struct layout *layout = &walker->jvm->layout;
    u64 reference = 0;
    address_t object;
    if (layout->objects.oops.enabled && !root) {
        object = widen(&layout->objects.oops, read_u32(walker, slot));
    } else {
        reference = read_word(walker, slot);
        object = uncolor(walker, reference);
    }
    if (!object || !layout->movement.concurrent)
        return object;
    if (layout->movement.z.bad_mask)
        return z_locate(walker, reference, object);
    u64 mark = read_word(walker, object);
    return (mark & FORWARDED) == FORWARDED ? mark - FORWARDED : object;
}

static __always_inline void append_class(struct walker *walker, address_t klass) {
    const struct method_layout *layout = &walker->jvm->layout.method;
    address_t name = read_word(walker, klass + layout->klass_name);
    u32 cookie = mix(mix(0, name), read_word(walker, name) & layout->symbol_identity_mask);
    append(walker->walk, (struct frame){klass, cookie, .kind = FRAME_CLASS});
}

static __always_inline address_t load_field(struct walker *walker, address_t object, u64 offset) {
    return object ? load_object(walker, object + offset, false) : 0;
}

// open_array reads an array's header. Its class's layout helper is negative, and has the header's size in its
// third byte and log2 of an element's size in its first.
static __noinline bool open_array(struct walker *walker, address_t object) {
    const struct object_fields *fields = &walker->jvm->layout.fields;
    struct array *array = &walker->walk->array;
    s32 helper = read_u32(walker, follow(walker, READ_KLASS, object) + fields->layout_helper);
    array->elements = object + (u8)(helper >> 16);
    array->shift = helper & 3;
    array->length = read_u32(walker, object + fields->array_length);
    return object && helper < 0;
}

static __always_inline address_t load_element(struct walker *walker, u64 index) {
    const struct array *array = &walker->walk->array;
    return load_object(walker, array->elements + (index << array->shift), false);
}
