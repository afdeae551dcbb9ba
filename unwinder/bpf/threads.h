// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Wall-clock time and thread dumps, which see threads on and off the CPU.
#pragma once

#include "counts.h"
#include "places.h"
#include "span.h"
#include "walk.h"

// A thread's samples add up to the time that has passed. The timer's samples count its time on the CPU, and
// the iterator's the rest. Each stands for the time that the ones before have not counted.
struct thread_state {
    u32 jvm, dumped, generation;
    bool has_stack;
    nanoseconds_t on_cpu_counted, off_cpu_counted;
    // The stack is as it was while the thread has not run.
    nanoseconds_t runtime;
    u64 switches;
    struct sample_key key;
    address_t thread;
    u64 thread_hash;
    // Unless this is 0, passes have skipped the thread since the one of this number.
    u64 dormant_since;
    // At this look_stamp the thread waited for no lock.
    u64 not_waiting;
    // At this one it has waited for a monitor since one time, and Go was last told so at another.
    u64 waiting;
    nanoseconds_t waiting_since, waiting_told;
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
        // A new thread is counted from the pass before it started. That makes up, on average, for the time
        // after its last sample, and for the threads that are too brief to get one.
        nanoseconds_t start = task->start_time, pass = last_pass;
        *state =
            (struct thread_state){.jvm = jvm->id, .off_cpu_counted = pass && pass < start ? pass : start};
        if (task->start_time < jvm->since) {
            state->on_cpu_counted = task->se.sum_exec_runtime;
            state->off_cpu_counted = bpf_ktime_get_ns() - state->on_cpu_counted;
        }
    }
    return state;
}

// take_uncounted returns the part of a total that no sample stands for yet. The scheduler's figure lags, so a
// total may seem to have fallen.
static __always_inline nanoseconds_t take_uncounted(nanoseconds_t *counted, nanoseconds_t total) {
    if (total <= *counted)
        return 0;
    nanoseconds_t uncounted = total - *counted;
    *counted = total;
    return uncounted;
}

static __always_inline u64 switches_of(struct task_struct *task) {
    return task->nvcsw + task->nivcsw;
}

static __always_inline bool wants_dump(const struct jvm *jvm, const struct thread_state *state) {
    return dump_jvm == jvm->id && state->dumped != dump_serial && has_room_for_dump();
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
    walker->walk->for_dump = true;
    event->type = RECORD_EVENT;
    event->site = event->text_length = 0;
    event->begin = task->start_time;
    event->end = bpf_ktime_get_ns();
    event->begin_arguments[0] = task->se.sum_exec_runtime;
    event->begin_arguments[1] = task->static_prio - DEFAULT_PRIORITY;
    bpf_loop(MAX_ARGUMENTS, evaluate_dump_argument, walker, 0);
}

static __always_inline void send_dump(struct walker *walker, struct thread_state *state) {
    walker->walk->stack.key.labels.purpose = PURPOSE_DUMP;
    if (send(walker, RECORD_EVENT))
        state->dumped = dump_serial;
}

// These are values of java.lang.Thread's status.
#define IN_OBJECT_WAIT 0x100
#define BLOCKED_ON_MONITOR 0x401

// A notify changes the status of a waiting thread, and wakes it only when the monitor is free.
static __always_inline bool was_notified(struct walker *walker, const struct thread_state *state) {
    if (!(state->key.labels.status & IN_OBJECT_WAIT))
        return false;
    walker->walk->stack.thread = state->thread;
    walker->walk->stack.java_thread = true;
    return evaluate(walker, &walker->jvm->thread_status) == BLOCKED_ON_MONITOR;
}

// add_to_last counts a thread under the key of its last sample. Time that finds no room is left to its next.
static __always_inline bool add_to_last(struct jvm *jvm, struct thread_state *state, u32 now, u64 samples,
                                        nanoseconds_t until) {
    nanoseconds_t uncounted = take_uncounted(&state->off_cpu_counted, until - state->runtime);
    if (add_to_known(now, &state->key, samples * COUNT_UNIT, uncounted))
        return true;
    if (now - state->generation > KEPT_GENERATIONS ||
        !add_new(jvm, now, &state->key, samples * COUNT_UNIT, uncounted)) {
        state->off_cpu_counted -= uncounted;
        return false;
    }
    state->generation = now;
    note_use(state->key.stack, now);
    return true;
}

enum recount { NEEDS_A_WALK, FOUND_NO_ROOM, COUNTED };

// count_again counts a thread that has not run since its last sample, without a walk, if Go still has the
// stack and the thread.
static __always_inline enum recount count_again(struct walker *walker, struct thread_state *state) {
    struct task_struct *task = walker->remote;
    if (!state->has_stack || state->switches != switches_of(task) ||
        state->runtime != task->se.sum_exec_runtime || was_notified(walker, state))
        return NEEDS_A_WALK;
    u32 now = begin_counting();
    bool kept = now - state->generation <= KEPT_GENERATIONS && age_of(state->key.stack, now) != NEVER_SENT &&
                age_of(state->thread_hash, now) != NEVER_SENT;
    bool counted = kept && add_to_last(walker->jvm, state, now, 1, bpf_ktime_get_ns());
    end_counting(now);
    return counted ? COUNTED : kept ? FOUND_NO_ROOM : NEEDS_A_WALK;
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
    begin_record(walker, task);
    walk->stack.key.labels.status = evaluate(walker, &walker->jvm->thread_status);
    bool span_is_known = read_span(walker);
    if (dump)
        describe_for_dump(walker, task);
    walk_stack(walker, dump && !dump_native);
    resting_walks++;
    if (dump && !send_frame_contents(walker))
        return;
    // If the thread ran meanwhile, this may be a mix of two stacks.
    if (on_cpu(task) || switches_of(task) != switches)
        return;
    if (dump)
        return send_dump(walker, state);
    walk->stack.key.labels.purpose = PURPOSE_WALL;
    state->generation = generation;
    nanoseconds_t uncounted = take_uncounted(&state->off_cpu_counted, bpf_ktime_get_ns() - runtime);
    state->has_stack = try_to_count(walker, COUNT_UNIT, uncounted);
    // Thousands of new stacks can fill the ring in one pass. The next pass then counts this time too.
    if (!state->has_stack)
        state->off_cpu_counted -= uncounted;
    state->has_stack &= span_is_known && !walk->met_pause && !walk->frozen.lost;
    state->key = walk->stack.key;
    state->thread = walk->stack.thread;
    state->thread_hash = thread_hash(&walk->stack);
    state->switches = switches;
    state->runtime = runtime;
}
