// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The requests that a pause has held up. This runs as the pause ends, when the heap is in order and no Java
// thread has gone on yet.
#pragma once

#include "report.h"
#include "span.h"
#include "walk.h"

// The first limit bounds the time that this adds to the pause.
#define MAX_PAUSED_THREADS 2048
#define MAX_HELD_REQUESTS 64

// A thread that is waiting, or is still in native code, was not delayed by the pause.
static long send_if_held(u64 index, struct walker *walker) {
    struct walk *walk = walker->walk;
    struct stack_header *stack = &walk->stack;
    const struct thread_list_layout *list = &walker->jvm->layout.threads;
    if (list->first)
        stack->thread = read_word(walker, index ? stack->thread + list->next : list->first);
    else
        stack->thread = read_word(walker, walk->paused_threads + index * WORD);
    if (!stack->thread)
        return 1;
    if (read_u32(walker, stack->thread + list->state) == list->in_native ||
        !(evaluate(walker, &walker->jvm->thread_status) & RUNNABLE))
        return 0;
    stack->key.labels.sampled = false;
    read_span(walker);
    if (!stack->key.labels.sampled)
        return 0;
    if (walk->held_requests++ >= MAX_HELD_REQUESTS) {
        count_drop(DROP_HELD_REQUESTS_FULL);
        return 0;
    }
    stack->key.labels.tid = read_u32(walker, read_word(walker, stack->thread + list->os_thread) + list->tid);
    read_java_thread(walker);
    send(walker, RECORD_EVENT);
    walker->jvm->has_held_requests = true;
    return 0;
}

// send_held_requests sends the current event once for each thread that the pause stopped within a sampled
// request.
static __always_inline void send_held_requests(struct walker *walker) {
    struct walk *walk = walker->walk;
    const struct thread_list_layout *list = &walker->jvm->layout.threads;
    if (!walker->jvm->tracer.enabled)
        return;
    u32 count = MAX_PAUSED_THREADS;
    if (!list->first) {
        address_t threads = read_word(walker, list->list);
        u32 length = read_u32(walker, threads + list->list_length);
        count = length < count ? length : count;
        walk->paused_threads = read_word(walker, threads + list->list_array);
    }
    walk->held_requests = 0;
    walk->event.quiet = walk->stack.java_thread = true;
    bpf_loop(count, send_if_held, walker, 0);
}
