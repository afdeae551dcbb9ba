// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Lock waits without probes. A look visits each thread of one JVM, and counts those that wait for a lock.
#pragma once

#include "probes.h"
#include "threads.h"

// A look's site has the JVM's own id. Its arguments are those of enum lock_argument, and then this.
#define LOOK_BLOCKER (LOCK_MONITOR + 1)

// look_stamp changes when the thread has run, or the site is for other sorts of wait.
static __always_inline u64 look_stamp(struct task_struct *task, const struct site *site) {
    return mix(site->pair, switches_of(task));
}

// A thread that has not run since an earlier look has waited all that time. Go is told whenever the wait has
// grown by a tenth, since no look sees it end.
static __always_inline bool is_long_wait(struct thread_state *state, u64 stamp, nanoseconds_t now) {
    if (state->waiting != stamp) {
        state->waiting = stamp;
        state->waiting_since = state->waiting_told = now;
    }
    return now - state->waiting_told > (now - state->waiting_since) / 10;
}

static __noinline int send_long_wait(struct walker *walker, struct thread_state *state) {
    struct event_header *event = &walker->walk->event;
    event->type = RECORD_EVENT;
    event->site = walker->jvm->id;
    event->text_length = 0;
    event->begin = event->begin_arguments[0] = state->waiting_since;
    state->waiting_told = event->end;
    walker->walk->quiet = true;
    return send(walker, RECORD_EVENT);
}

// find_wait starts a record, and returns the class of the lock. Inlined, it would leave a walk too little
// stack.
static __noinline address_t find_wait(struct walker *walker, struct site *site) {
    load_saved_registers(walker->walk, walker->remote);
    begin_record(walker, walker->remote);
    struct site_cursor cursor = {walker, site};
    bpf_loop(site->argument_count, evaluate_argument, &cursor, 0);
    const u64 *argument = walker->walk->event.arguments;
    return argument[LOCK_CLASS] ? waited_for(argument) : lock_class(walker, site, argument[LOOK_BLOCKER]);
}

// take_wait returns how long a probe has seen the thread wait. That probe will not count it.
static __noinline nanoseconds_t take_wait(struct walker *walker, const struct site *site) {
    struct pending_key key = {0, site->takes_from, walker->remote->pid};
    struct pending_begin *begin = bpf_map_lookup_elem(&pending, &key);
    if (!begin)
        return 0;
    nanoseconds_t since = begin->time;
    return bpf_map_delete_elem(&pending, &key) ? 0 : bpf_ktime_get_ns() - since;
}

// give_wait has a probe count the rest of a wait whose begin it missed.
static __noinline int give_wait(struct walker *walker, const struct site *site, address_t klass) {
    struct pending_key key = {0, site->gives_to, walker->remote->pid};
    struct pending_begin *begin = (struct pending_begin *)walker->walk->buffer;
    __builtin_memset(begin, 0, sizeof(*begin));
    begin->time = bpf_ktime_get_ns();
    begin->arguments[LOCK_CLASS] = klass;
    return bpf_map_update_elem(&pending, &key, begin, BPF_NOEXIST);
}

// count_wait counts a wait whose stack has been walked.
static __noinline int count_wait(struct walker *walker, struct site *site, u64 threads) {
    nanoseconds_t waited = site->takes_from ? take_wait(walker, site) : threads * site->look_period;
    if (waited)
        count_stack(walker, 0, waited);
    return 0;
}

static __always_inline void look_at_thread(struct walker *walker, struct site *site,
                                           struct thread_state *state) {
    struct task_struct *task = walker->remote;
    struct walk *walk = walker->walk;
    u64 stamp = look_stamp(task, site);
    barrier();
    bool running = on_cpu(task);
    address_t klass = find_wait(walker, site);
    const u64 *argument = walk->event.arguments;
    if (!klass && !argument[LOCK_CLASS]) {
        state->not_waiting = running ? 0 : stamp;
        return;
    }
    if (site->gives_to) {
        give_wait(walker, site, klass);
        return;
    }
    nanoseconds_t now = walk->event.end = bpf_ktime_get_ns();
    bool is_long = site->emit && argument[LOCK_CLASS] && !running && is_long_wait(state, stamp, now);
    u64 threads = site->takes_from ? 1 : one_of_a_run(site, now);
    if (!threads && !is_long)
        return;
    walk->stack.key.labels.purpose = PURPOSE_LOCK;
    append_class(walker, klass);
    read_span(walker);
    walk_stack(walker, true);
    if (threads)
        note_walk(site, walk->stack.depth, threads);
    if (running || on_cpu(task) || look_stamp(task, site) != stamp) {
        walk->stack.depth = 1;
        append_marker(walk, MARKER_THREAD_RAN);
    } else if (is_long) {
        send_long_wait(walker, state);
    }
    count_wait(walker, site, threads);
}
