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

static __always_inline void look_at_thread(struct walker *walker, struct site *site,
                                           struct thread_state *state) {
    struct task_struct *task = walker->remote;
    struct walk *walk = walker->walk;
    u64 stamp = look_stamp(task, site);
    barrier();
    bool running = on_cpu(task);
    load_saved_registers(walk, task);
    begin_record(walker, task);
    struct site_cursor cursor = {walker, site};
    bpf_loop(site->argument_count, evaluate_argument, &cursor, 0);
    const u64 *argument = walk->event.arguments;
    address_t klass =
        argument[LOCK_CLASS] ? waited_for(argument) : lock_class(walker, site, argument[LOOK_BLOCKER]);
    if (!klass && !argument[LOCK_CLASS]) {
        state->not_waiting = running ? 0 : stamp;
        return;
    }
    u64 threads = one_of_a_run(site, bpf_ktime_get_ns());
    if (!threads)
        return;
    walk->stack.key.labels.purpose = PURPOSE_LOCK;
    append_class(walker, klass);
    read_span(walker);
    walk_stack(walker, true);
    note_walk(site, walk->stack.depth, threads);
    if (running || on_cpu(task) || look_stamp(task, site) != stamp) {
        walk->stack.depth = 1;
        append_marker(walk, MARKER_THREAD_RAN);
    }
    count_stack(walker, 0, threads * site->look_period);
}
