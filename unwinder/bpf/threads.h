// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What is kept for each thread, and thread dumps, which see threads on and off the CPU.
#pragma once

#include "counts.h"
#include "descriptors.h"
#include "places.h"
#include "span.h"
#include "switches.h"
#include "walk.h"

struct thread_state {
    u32 jvm, dumped;
    // The wall profile's timer has counted this much of the thread's CPU time.
    nanoseconds_t on_cpu_counted;

    // The fields below are for waits.h. Use account_of for this one.
    struct off_cpu_account account;
    u32 short_below, short_period;
    // passed is how much of the current sleep the iterator's passes have counted. monitor_time is the time of
    // earlier sleeps in the same wait for a monitor.
    nanoseconds_t passed, monitor_time;
    // This is the JavaThread, once a walk has found one.
    address_t thread;
    // Sleeps at this place are added up, and get no walk.
    struct idle_place idle;
    nanoseconds_t idle_time, idle_checked, lost_time;
    u32 idle_passes;
    struct countdown countdowns[WAIT_CLASSES];
    // A pass has sent the thread's wait in this epoch, and it lasts while the thread has this many switches.
    u32 epoch, open_status;
    u64 open_switches;
    struct contended_lock open_lock;
    // These are the steal time of the thread's CPU, and the thread's switches, at its last CPU sample.
    nanoseconds_t stolen;
    u64 sampled_switches;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_state);
} thread_states SEC(".maps");

// The number of stacks that have been walked from outside their threads.
u64 remote_walks;

static __always_inline struct thread_state *thread_state_of(struct task_struct *task, const struct jvm *jvm) {
    struct thread_state *state =
        bpf_task_storage_get(&thread_states, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!state || state->jvm == jvm->id)
        return state;
    __builtin_memset(state, 0, sizeof(*state));
    state->jvm = jvm->id;
    free_slot(task);
    state->account.counted = task->start_time;
    if (task->start_time < jvm->since) {
        state->on_cpu_counted = task->se.sum_exec_runtime;
        state->account.counted = bpf_ktime_get_ns() - state->on_cpu_counted;
        state->account.run_delay = task->sched_info.run_delay;
        state->account.sleeps = task->nvcsw - 1;
    }
    return state;
}

// take_uncounted returns the part of a total that no sample represents yet. The scheduler's counter lags, so
// a total may seem to have fallen.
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

// add_descriptor gives a dump's record the socket or file that its thread sleeps on.
static __always_inline void add_descriptor(struct walker *walker, struct task_struct *task, s64 call) {
    struct walk *walk = walker->walk;
    _Static_assert(MAX_WAIT_DETAIL <= MAX_TEXT, "the text holds the detail");
    walk->wait.detail_length = 0;
    walk->event.begin_arguments[2] = describe_system_call(walker, task, call);
    walk->event.text_length = walk->wait.detail_length;
    bpf_probe_read_kernel(walk->event.text, MAX_WAIT_DETAIL, walk->wait.detail);
}

static __always_inline void send_dump(struct walker *walker, struct thread_state *state) {
    walker->walk->stack.key.labels.purpose = PURPOSE_DUMP;
    if (send(walker, RECORD_EVENT))
        state->dumped = dump_serial;
}

static __always_inline void dump_sleeping_thread(struct walker *walker, struct thread_state *state) {
    struct task_struct *task = walker->remote;
    u64 switches = switches_of(task);
    barrier();
    if (on_cpu(task))
        return;
    load_saved_registers(walker->walk, task);
    s64 call = ((struct pt_regs *)walker->walk->buffer)->orig_ax;
    begin_record(walker, task);
    walker->walk->stack.key.labels.status = evaluate(walker, &walker->jvm->thread_status);
    read_span(walker);
    describe_for_dump(walker, task);
    if (task->__state && call != SYS_FUTEX)
        add_descriptor(walker, task, call);
    walk_stack(walker, !dump_native);
    __sync_fetch_and_add(&remote_walks, 1);
    // If the thread ran meanwhile, this may be a mix of two stacks.
    if (send_frame_contents(walker) && !on_cpu(task) && switches_of(task) == switches)
        send_dump(walker, state);
}
