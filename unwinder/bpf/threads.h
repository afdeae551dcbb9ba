// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Wall-clock time and thread dumps, which see threads on and off the CPU.
#pragma once

#include "report.h"
#include "walk.h"

// A thread's time is kept in two accounts, so that its samples add up to the time that has passed. The
// timer pays out time on the CPU, and the iterator the rest.
struct thread_state {
    u32 jvm, dumped, generation;
    bool has_stack;
    nanoseconds_t on_cpu_paid, off_cpu_paid;
    // The stack is as it was while the thread has not run.
    nanoseconds_t runtime;
    u64 switches;
    struct sample_key key;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_state);
} thread_states SEC(".maps");

// This is when the iterator last finished a wall-clock pass.
nanoseconds_t last_pass;
u64 resting_walks;

static __always_inline struct thread_state *thread_state_of(struct task_struct *task, const struct jvm *jvm) {
    struct thread_state *state =
        bpf_task_storage_get(&thread_states, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (state && state->jvm != jvm->id) {
        // A new thread is paid from the pass before it started. That makes up, on average, for the time
        // after its last sample, and for the threads that are too brief to get one.
        nanoseconds_t start = task->start_time, pass = last_pass;
        *state = (struct thread_state){.jvm = jvm->id, .off_cpu_paid = pass && pass < start ? pass : start};
        if (task->start_time < jvm->since) {
            state->on_cpu_paid = task->se.sum_exec_runtime;
            state->off_cpu_paid = bpf_ktime_get_ns() - state->on_cpu_paid;
        }
    }
    return state;
}

// pay returns what an account owes. The scheduler's figure lags, so a total may seem to have fallen.
static __always_inline nanoseconds_t pay(nanoseconds_t *paid, nanoseconds_t total) {
    if (total <= *paid)
        return 0;
    nanoseconds_t owed = total - *paid;
    *paid = total;
    return owed;
}

static __always_inline u64 switches_of(struct task_struct *task) {
    return task->nvcsw + task->nivcsw;
}

static __always_inline bool wants_dump(const struct jvm *jvm, const struct thread_state *state) {
    return dump_jvm == jvm->id && state->dumped != dump_serial;
}

static long evaluate_dump_argument(u64 index, struct walker *walker) {
    if (index >= MAX_ARGUMENTS)
        return 1;
    u64 value = evaluate(walker, &walker->jvm->dump_arguments[index]);
    walker->walk->event.arguments[index] = value;
    return 0;
}

// describe_for_dump reads what must belong to the same moment as the stack, such as the lock that it waits
// for.
static __always_inline void describe_for_dump(struct walker *walker, struct task_struct *task) {
    struct event_header *event = &walker->walk->event;
    event->type = RECORD_EVENT;
    event->site = event->text_length = 0;
    event->begin = task->start_time;
    event->end = bpf_ktime_get_ns();
    event->begin_arguments[0] = task->se.sum_exec_runtime;
    event->begin_arguments[1] = task->static_prio - DEFAULT_PRIORITY;
    bpf_loop(MAX_ARGUMENTS, evaluate_dump_argument, walker, 0);
}

static __always_inline void send_dump(struct walker *walker, struct task_struct *task,
                                      struct thread_state *state) {
    walker->walk->stack.key.purpose = PURPOSE_DUMP;
    if (send(walker, task, true))
        state->dumped = dump_serial;
}

// count_again counts a thread that has not run since its last sample, without a walk. Go keeps a stack
// for one interval after its last use.
static __always_inline bool count_again(struct task_struct *task, struct thread_state *state) {
    u32 now = generation;
    if (!state->has_stack || state->switches != switches_of(task) ||
        state->runtime != task->se.sum_exec_runtime || now - state->generation > 1)
        return false;
    nanoseconds_t owed = pay(&state->off_cpu_paid, bpf_ktime_get_ns() - state->runtime);
    void *counts = current_counts();
    if (add_to_known(counts, &state->key, COUNT_UNIT, owed) || add_new(counts, &state->key, COUNT_UNIT, owed))
        state->generation = now;
    return true;
}

static __always_inline void visit_resting_thread(struct walker *walker, struct thread_state *state,
                                                 bool dump) {
    struct task_struct *task = walker->remote;
    struct walk *walk = walker->walk;
    u64 switches = switches_of(task);
    nanoseconds_t runtime = task->se.sum_exec_runtime;
    barrier();
    if (on_cpu(task))
        return;
    load_saved_registers(walk, task);
    find_thread(walker, task->thread.fsbase, innermost_tid(task));
    walk->stack.key.status = evaluate(walker, &walker->jvm->thread_status);
    if (dump)
        describe_for_dump(walker, task);
    walk_stack(walker, dump && !dump_native);
    resting_walks++;
    // If the thread ran meanwhile, this may be a mix of two stacks.
    if (on_cpu(task) || switches_of(task) != switches)
        return;
    if (dump)
        return send_dump(walker, task, state);
    walk->stack.key.purpose = PURPOSE_WALL;
    state->generation = generation;
    nanoseconds_t owed = pay(&state->off_cpu_paid, bpf_ktime_get_ns() - runtime);
    state->has_stack = count_stack(walker, task, COUNT_UNIT, owed);
    // Thousands of new stacks can fill the ring in one pass. The next pass then pays for this one.
    if (!state->has_stack)
        state->off_cpu_paid -= owed;
    state->key = walk->stack.key;
    state->switches = switches;
    state->runtime = runtime;
}
