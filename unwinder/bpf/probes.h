// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Uprobes. Go describes each site, so nothing here knows one event from another.
#pragma once

#include "alloc.h"
#include "blocks.h"
#include "pause.h"
#include "walk.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 32768);
    __type(key, u32);
    __type(value, struct site);
} sites SEC(".maps");

// A probe's counter changes after each hit, so Go need not read the sites of one that has had none. Probes
// may share one.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 4096);
    __type(key, u32);
    __type(value, u64);
} probe_hits SEC(".maps");

static __always_inline void end_hit(const struct site *site) {
    u32 probe = site->probe;
    u64 *hits = bpf_map_lookup_elem(&probe_hits, &probe);
    if (hits)
        __sync_fetch_and_add(hits, 1);
}

struct pending_key {
    u64 key;
    u32 pair, tid;
};

struct pending_begin {
    nanoseconds_t time;
    u64 arguments[MAX_ARGUMENTS];
};

// These are the events that have begun and not ended. Go removes those of a probe that it detaches.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 65536);
    __type(key, struct pending_key);
    __type(value, struct pending_begin);
} pending SEC(".maps");

struct site_cursor {
    struct walker *walker;
    struct site *site;
};

static long evaluate_argument(u64 index, struct site_cursor *cursor) {
    if (index >= MAX_ARGUMENTS)
        return 1;
    u64 value = evaluate(cursor->walker, &cursor->site->arguments[index]);
    cursor->walker->walk->event.arguments[index] = value;
    return 0;
}

// has_begun lets an End site without a matching Begin return early. An allocator's functions share code, so
// there a return ends a call only if it leaves the frame in which the call began.
static __always_inline bool has_begun(const struct site *site, address_t sp) {
    struct pending_key key = {0, site->pair, bpf_get_current_pid_tgid()};
    struct pending_begin *begin = bpf_map_lookup_elem(&pending, &key);
    return begin && (site->purpose != PURPOSE_NATIVE || sp - begin->arguments[REQUEST_SP] <= MAX_PROLOGUE);
}

// pair_up returns true when an event is complete.
static __noinline bool pair_up(struct walk *walk, const struct site *site) {
    struct event_header *event = &walk->event;
    struct pending_key key = {site->keyed ? event->arguments[0] : 0, site->pair, bpf_get_current_pid_tgid()};
    if (site->role == ROLE_BEGIN) {
        struct pending_begin *begin = (struct pending_begin *)walk->buffer;
        begin->time = event->end;
        __builtin_memcpy(begin->arguments, event->arguments, sizeof(begin->arguments));
        if (bpf_map_update_elem(&pending, &key, begin, BPF_ANY))
            count_drop(DROP_PENDING_FULL);
        return false;
    }
    struct pending_begin *begin = bpf_map_lookup_elem(&pending, &key);
    if (!begin)
        return false;
    event->begin = begin->time;
    __builtin_memcpy(event->begin_arguments, begin->arguments, sizeof(begin->arguments));
    bpf_map_delete_elem(&pending, &key);
    return true;
}

// Go checks the budget each time a site has had this many more hits, which cost about 4 ms.
#define HITS_PER_NOTICE 2048

static __always_inline void count_hit(struct site *site) {
    if (__sync_fetch_and_add(&site->hits, 1) % HITS_PER_NOTICE != HITS_PER_NOTICE - 1)
        return;
    struct fault notice = {RECORD_MANY_HITS, site->jvm};
    bpf_ringbuf_output(&records, &notice, sizeof(notice), BPF_RB_FORCE_WAKEUP);
}

// describe_watched starts the event of a watchpoint, after begin_record.
static __noinline bool describe_watched(struct walker *walker, u32 id, address_t address) {
    struct event_header *event = &walker->walk->event;
    struct site *site = bpf_map_lookup_elem(&sites, &id);
    if (!site || site->jvm != walker->jvm->id)
        return false;
    event->type = RECORD_EVENT;
    event->site = id;
    event->begin = event->end = bpf_ktime_get_ns();
    event->text_length = event->arguments[WATCH_SIZE] = event->arguments[WATCH_CLASS] = 0;
    struct site_cursor cursor = {walker, site};
    bpf_loop(site->argument_count, evaluate_argument, &cursor, 0);
    event->arguments[WATCH_ADDRESS] = address;
    walker->walk->stack.key.labels.purpose = PURPOSE_EVENT;
    walker->walk->event.quiet = true;
    find_watched_object(walker);
    if (event->arguments[WATCH_CLASS])
        append_class(walker, event->arguments[WATCH_CLASS]);
    return true;
}

static __always_inline void copy_text(struct walker *walker, const struct site *site) {
    struct event_header *event = &walker->walk->event;
    address_t address = evaluate(walker, &site->text_address);
    u64 length = (u32)evaluate(walker, &site->text_length);
    if (length > MAX_TEXT)
        length = MAX_TEXT;
    barrier_var(length);
    if (length <= MAX_TEXT && read_user(walker, event->text, length, address))
        event->text_length = length;
}

// can_wait reports whether a deferred site's event need not wake Go. Go weighs the events of a probe that it
// samples as they come, and must name the threads of held requests while they live.
static __always_inline bool can_wait(struct jvm *jvm, const struct site *site) {
    if (!site->deferred)
        return false;
    if (!jvm->has_held_requests)
        return site->attachments == 1;
    jvm->has_held_requests = false;
    return false;
}

// describe_hit counts a hit of any site but an allocation's. It returns whether that makes a record, which it
// has then started. total is set if that is a sample.
static __always_inline bool describe_hit(struct walker *walker, struct task_struct *task, struct site *site,
                                         struct sample_total *total) {
    struct walk *walk = walker->walk;
    struct event_header *event = &walk->event;
    // Finding the thread is half the cost of a hit, and most hits make no record.
    bool found = site->needs_thread;
    if (found)
        find_thread(walker, task->thread.fsbase);
    if (site->condition != ALWAYS &&
        (evaluate(walker, &site->condition_path) == site->condition_value) != (site->condition == IF_EQUAL))
        return false;
    __builtin_memset(event->arguments, 0, sizeof(event->arguments));
    __builtin_memset(event->begin_arguments, 0, sizeof(event->begin_arguments));
    struct site_cursor cursor = {walker, site};
    // Without a key an end can find its begin first, and its arguments may then build on the begin's.
    bool paired = site->role == ROLE_END && !site->keyed;
    if (paired && !pair_up(walk, site))
        return false;
    bpf_loop(site->argument_count, evaluate_argument, &cursor, 0);
    if (!paired && site->role != ROLE_INSTANT && !pair_up(walk, site))
        return false;
    __sync_fetch_and_add(&site->count, 1);
    __sync_fetch_and_add(&site->duration, event->end - event->begin);

    if (site->purpose == PURPOSE_EVENT) {
        if (!site->emit || event->end - event->begin < site->threshold)
            return false;
    } else if (site->purpose == PURPOSE_NATIVE) {
        if (!follow_blocks || !(total->value = sample_block(walker, site)))
            return false;
    } else {
        total->value = one_of_a_run(&site->thinning, event->end);
        total->count = total->value * COUNT_UNIT;
        if (!total->value)
            return false;
    }
    if (!found)
        find_thread(walker, task->thread.fsbase);
    name_task(walk, task);
    return true;
}

static __always_inline void handle_site(struct walker *walker, struct task_struct *task, struct site *site) {
    struct walk *walk = walker->walk;
    struct event_header *event = &walk->event;
    event->type = RECORD_EVENT;
    event->begin = event->end = bpf_ktime_get_ns();
    event->text_length = 0;
    struct sample_total total = {};
    if (site->purpose == PURPOSE_ALLOC ? !describe_allocation(walker, task, &total)
                                       : !describe_hit(walker, task, site, &total))
        return;
    walk->stack.key.labels.purpose = site->purpose;
    if (total.value && site->purpose != PURPOSE_NATIVE)
        append_class(walker, event->arguments[0]);
    if (span_links && site->held_requests)
        return send_held_requests(walker);
    read_span(walker);
    if (site->in_requests && !walk->stack.key.labels.sampled)
        return;
    if (site->stack)
        walk_stack(walker, site->purpose != PURPOSE_NATIVE);
    else if (walk->stack.java_thread)
        read_java_thread(walker);
    if (total.value)
        note_walk(&site->thinning, walk->stack.depth, total.value);
    if (total.value && site->purpose != PURPOSE_NATIVE) {
        count_stack(walker, total.count, total.value);
        return;
    }
    if (site->text)
        copy_text(walker, site);
    walk->event.quiet = site->quiet || can_wait(walker->jvm, site);
    send(walker, RECORD_EVENT);
}
