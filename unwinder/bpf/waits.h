// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The time that threads spend off the CPU.
//
// A hook runs in each thread as it gets a CPU again. The scheduler's own figures then say how long the thread
// slept and how long it was queued, and its stack and registers are still those of the wait. At the end of
// each interval, a pass of the task iterator adds the waits that are under way.
#pragma once

#include "descriptors.h"
#include "locks.h"
#include "thinning.h"
#include "threads.h"

// A wait of at least this length is always sampled if it is in a sampled request, or its thread holds a
// contended lock.
#define LONG_WAIT 10000000
// Such waits may walk this many frames per second, which is about 1% of a core.
#define EXACT_FRAMES_PER_SECOND 60000
#define SECOND 1000000000LL
#define MAX_CGROUP_DEPTH 4
// A pass leaves shorter waits to the hook.
#define SHORTEST_OPEN_WAIT (50 * MILLISECOND)
// A thread's idle place is trusted for this many passes before its stack is walked again.
#define IDLE_PASSES 6

#define FUTEX_OPERATION 0x7f
#define FUTEX_WAIT 0
#define FUTEX_WAIT_BITSET 9
#define CONTENDED_MUTEX 2

// These are bits of java.lang.Thread's status.
#define STATUS_SLEEPING 0x40
#define STATUS_PARKED 0x200

// Go adds the stacks in which a thread waits for work. The key is an idle_key, and the value is
// idle_place.between_tasks.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, stack_id_t);
    __type(value, bool);
} idle_stacks SEC(".maps");

// How often a cgroup and its ancestors have been throttled, and when that last ended.
struct throttling {
    u64 times;
    nanoseconds_t ended;
};

// The key is the cgroup's task_group. A count in each thread would blame a past throttling for the next wait
// of a thread that slept through it.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, address_t);
    __type(value, struct throttling);
} throttlings SEC(".maps");

// throttled_part returns how much of the run-queue wait that ends now was CPU throttling. The kernel
// unthrottles a cgroup at the start of a period, and only then counts that it was throttled.
static __noinline nanoseconds_t throttled_part(struct task_struct *task, nanoseconds_t queued,
                                               nanoseconds_t now) {
    if (!bpf_core_field_exists(((struct task_group *)0)->cfs_bandwidth))
        return 0;
    struct task_group *group = BPF_CORE_READ(task, sched_task_group), *tightest = group;
    address_t key = (address_t)group;
    u32 all = 0, most = 0;
    for (int i = 0; i < MAX_CGROUP_DEPTH && group; i++, group = BPF_CORE_READ(group, parent)) {
        u32 times = BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
        all += times;
        if (times > most)
            most = times, tightest = group;
    }
    if (!all)
        return 0;
    struct throttling last = {.times = all}, *known = bpf_map_lookup_elem(&throttlings, &key);
    if (known && known->times == all) {
        last.ended = known->ended;
    } else {
        last.ended = BPF_CORE_READ(tightest, cfs_bandwidth.period_timer._softexpires) -
                     BPF_CORE_READ(tightest, cfs_bandwidth.period);
        bpf_map_update_elem(&throttlings, &key, &last, BPF_ANY);
    }
    nanoseconds_t since_release = now - last.ended;
    return since_release < queued ? queued - since_release : 0;
}

// timed_out reports whether a futex wait has reached its deadline, which the C library gives on the monotonic
// clock.
static __always_inline bool timed_out(address_t timeout, nanoseconds_t now) {
    u64 deadline[2];
    return timeout && !bpf_probe_read_user(deadline, sizeof(deadline), (void *)timeout) &&
           deadline[0] * SECOND + deadline[1] <= now;
}

static __always_inline bool is_owned(const struct jvm *jvm, address_t monitor) {
    u64 owner = 0;
    bpf_probe_read_user(&owner, WORD, (void *)monitor + jvm->waits.layout.owner);
    return owner;
}

static __noinline enum wait_kind describe_park(struct walker *walker) {
    struct walk *walk = walker->walk;
    u64 pauses = pause_count(walker);
    address_t blocker = load_field(walker, thread_object(walker), walker->jvm->waits.layout.park_blocker);
    address_t klass = blocker ? follow(walker, READ_KLASS, blocker) : 0;
    bool lock = klass && is_lock(walker, blocker, klass);
    if (klass && !(pauses & 1) && pause_count(walker) == pauses) {
        append_class(walker, klass);
        walk->lock = (struct contended_lock){lock ? blocker : 0, klass, pauses, walk->wait.end};
    }
    return lock ? WAIT_LOCK : WAIT_PARK;
}

// read_status follows a concurrent collector's moves, which a path cannot.
static __always_inline u32 read_status(struct walker *walker) {
    const struct thread_layout *layout = &walker->jvm->layout.thread;
    address_t slot = walker->walk->stack.thread + layout->object;
    address_t holder = load_object(walker, layout->object_is_handle ? read_word(walker, slot) : slot, true);
    if (layout->java_holder)
        holder = load_field(walker, holder, layout->java_holder);
    return holder ? read_u32(walker, holder + layout->java_status) : 0;
}

static __always_inline enum wait_kind describe_futex(struct walker *walker) {
    const struct wait_layout *layout = &walker->jvm->waits.layout;
    struct walk *walk = walker->walk;
    if (!walk->stack.java_thread)
        return WAIT_NATIVE_LOCK;
    // A woken thread may sleep once more, on its condition variable's mutex. Only glibc tells the two apart.
    u32 operation = walk->reg[RSI] & FUTEX_OPERATION;
    if (operation == FUTEX_WAIT_BITSET)
        walker->jvm->waits.uses_bitset = true;
    walk->wait.waking = operation == FUTEX_WAIT && (u32)walk->reg[RDX] == CONTENDED_MUTEX &&
                        walker->jvm->waits.uses_bitset && walk->wait.slept < LONG_WAIT;
    address_t awaited = read_word(walker, walk->stack.thread + layout->waiting_monitor);
    address_t monitor = awaited ?: read_word(walker, walk->stack.thread + layout->entering_monitor);
    if (monitor) {
        append_class(walker, monitor_class(walker, monitor));
        walk->lock = (struct contended_lock){.address = awaited ? 0 : monitor, .seen = walk->wait.end};
        if (!awaited && walk->wait.timed_out)
            walk->wait.timed_out = is_owned(walker->jvm, monitor);
        return awaited ? WAIT_OBJECT : WAIT_MONITOR;
    }
    u32 status = walk->stack.key.labels.status;
    if (status & STATUS_PARKED)
        return describe_park(walker);
    return status & STATUS_SLEEPING ? WAIT_SLEEP : WAIT_NATIVE_LOCK;
}

static __always_inline u32 read_witness(struct walker *walker, const struct idle_place *place) {
    return place->witness ? read_u32(walker, place->witness) : 0;
}

static __always_inline address_t witness_of(struct walker *walker, s64 call) {
    const struct wait_layout *layout = &walker->jvm->waits.layout;
    const struct walk *walk = walker->walk;
    if (call == SYS_POLL || call == SYS_PPOLL)
        return walk->reg[RDI];
    if (call != SYS_FUTEX || !walk->stack.java_thread)
        return 0;
    if (walk->wait.kind == WAIT_OBJECT)
        return walk->stack.thread + layout->waiting_monitor;
    address_t thread = thread_object(walker);
    return thread ? thread + layout->park_blocker : 0;
}

// describe_wait starts the record of a wait whose times are filled in, up to its stack.
static __noinline int describe_wait(struct walker *walker, struct task_struct *task) {
    struct walk *walk = walker->walk;
    struct wait_record *wait = &walk->wait;
    load_saved_registers(walk, task);
    const struct pt_regs *regs = (struct pt_regs *)walk->buffer;
    s64 call = regs->orig_ax;
    walk->sleeps_at = (struct idle_place){.sp = regs->sp, .call = call_of(regs)};
    begin_record(walker, task);
    walk->stack.key.labels.purpose = PURPOSE_OFF_CPU;
    walk->lock.address = wait->detail_length = wait->lock = wait->waking = 0;
    if (walk->stack.java_thread) {
        read_java_thread(walker);
        walk->stack.key.labels.status = read_status(walker);
    }
    if (!wait->slept)
        wait->kind = WAIT_NONE;
    else if (is_stopped(task))
        wait->kind = WAIT_STOPPED;
    else if (call == SYS_FUTEX || (call == SYS_RESTART && !(walk->stack.key.labels.status & RUNNABLE)))
        wait->kind = describe_futex(walker);
    else
        wait->kind = describe_system_call(walker, task, call);
    wait->lock = walk->lock.address;
    walk->sleeps_at.witness = wait->slept ? witness_of(walker, call) : 0;
    walk->sleeps_at.witness_value = read_witness(walker, &walk->sleeps_at);
    wait->settled = read_span(walker) && !walk->met_pause;
    struct waits *waits = &walker->jvm->waits;
    if (wait->lock && waits->owners) {
        note_contended(waits, &walk->lock);
        if (wait->whole >= LONG_WAIT)
            waits->last_long_contention = wait->end;
    }
    find_held(walker);
    return 0;
}

// needs_native_frames is true where only the JVM's own functions tell a pause from other waits.
static __always_inline bool needs_native_frames(const struct walker *walker) {
    const struct walk *walk = walker->walk;
    return walker->jvm->waits.native_frames ||
           (walk->wait.kind == WAIT_NATIVE_LOCK && walk->stack.java_thread);
}

static __always_inline bool output_wait(struct walker *walker) {
    struct walk *walk = walker->walk;
    walk->wait.type = RECORD_WAIT;
    walk->wait.key = walk->stack.key;
    u64 size = __builtin_offsetof(struct wait_record, detail) + walk->wait.detail_length;
    u64 waiting = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
    barrier_var(size);
    if (size > sizeof(walk->wait))
        return false;
    if (has_room(&walker->jvm->crowded_bytes, size, waiting, ring_bytes) &&
        !bpf_ringbuf_output(&records, &walk->wait, size,
                            waiting > RING_FILLING ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        return true;
    count_ring_full(walker);
    return false;
}

// send_wait sends the record, after any stack and thread that Go lacks.
static __noinline bool send_wait(struct walker *walker) {
    hash_stack(walker);
    u32 now = begin_counting();
    bool sent = introduce(walker, now) && output_wait(walker);
    end_counting(now);
    return sent;
}

// send_running_owner tells Go of a CPU sample whose thread holds a contended lock.
static __noinline int send_running_owner(struct walker *walker, nanoseconds_t period) {
    struct wait_record *wait = &walker->walk->wait;
    nanoseconds_t now = bpf_ktime_get_ns();
    if (!is_recent(walker->jvm->waits.last_contention, now))
        return 0;
    __builtin_memset(wait, 0, __builtin_offsetof(struct wait_record, detail));
    wait->end = now;
    wait->running = period;
    return find_held(walker) && send_wait(walker);
}

// idle_key tells apart the waits in one stack that Go may judge differently. WaitSampler.MarkIdle computes it
// too.
static __always_inline stack_id_t idle_key(const struct walk *walk) {
    const struct wait_record *wait = &walk->wait;
    bool accepted =
        wait->kind == WAIT_SOCKET && wait->detail_length && ((struct peer *)wait->detail)->local_port;
    return walk->stack.key.stack + (wait->kind << 1 | accepted);
}

static __always_inline bool is_at(const struct idle_place *place, const struct pt_regs *regs) {
    return regs->sp == place->sp && call_of(regs) == place->call;
}

// note_sample remembers what a walk has shown about a thread, for its later waits that are not walked.
static __noinline int note_sample(struct walker *walker, struct thread_state *state) {
    struct walk *walk = walker->walk;
    state->thread = walk->stack.java_thread ? walk->stack.thread : 0;
    stack_id_t key = idle_key(walk);
    bool may_be_idle = walk->wait.slept && walk->wait.settled && !walk->wait.held[0] &&
                       !in_request(&walk->stack.key.labels) && walk->wait.kind != WAIT_STOPPED;
    const bool *between_tasks = may_be_idle ? bpf_map_lookup_elem(&idle_stacks, &key) : NULL;
    if (between_tasks) {
        state->idle = walk->sleeps_at, state->idle_passes = IDLE_PASSES;
        state->idle.between_tasks = *between_tasks;
    } else if (walk->wait.slept && state->idle.sp == walk->sleeps_at.sp) {
        state->idle.sp = 0;
    }
    return 0;
}

static __always_inline void thin_out_wait(struct waits *waits, struct thread_state *state,
                                          struct resumption *r) {
    u32 class = r->class == MONITOR_WAITS ? MONITOR_WAITS : OTHER_WAITS;
    // The last part of a long wait may be short, and is the one that counts the wait.
    if (r->slept_weight && (r->whole == r->slept || r->whole < waits->thinning[class].interval))
        r->slept_weight =
            thin_out_time(&waits->thinning[class], &state->countdowns[class], r->slept_weight, r->now);
    if (r->queued_weight)
        r->queued_weight = thin_out_time(&waits->thinning[QUEUE_WAITS], &state->countdowns[QUEUE_WAITS],
                                         r->queued_weight, r->now);
}

static __always_inline bool is_traced(const struct jvm *jvm) {
    return span_links && jvm->tracer.enabled;
}

// may_be_exact reports whether a wait is long enough to be reported unsampled, if it turns out to be of the
// right kind.
static __always_inline bool may_be_exact(const struct jvm *jvm, const struct resumption *r) {
    const struct waits *waits = &jvm->waits;
    if (r->slept &&
        r->whole >= (r->class == MONITOR_WAITS ? waits->thresholds[WAIT_MONITOR] : waits->shortest))
        return true;
    if (r->queued && r->queued >= waits->thresholds[WAIT_NONE])
        return true;
    return r->whole + r->queued >= LONG_WAIT &&
           (is_traced(jvm) || is_recent(waits->last_long_contention, r->now));
}

static __always_inline bool is_exact(const struct walker *walker) {
    const struct walk *walk = walker->walk;
    const struct wait_record *wait = &walk->wait;
    if (wait->whole + wait->queued >= LONG_WAIT && (walk->stack.key.labels.sampled || wait->held[0]))
        return true;
    if (wait->queued && wait->queued >= walker->jvm->waits.thresholds[WAIT_NONE])
        return true;
    u64 kind = wait->kind;
    barrier_var(kind);
    return wait->slept && kind < WAIT_KINDS && wait->whole >= walker->jvm->waits.thresholds[kind];
}

static __always_inline bool has_room_for_exact(struct waits *waits, nanoseconds_t now) {
    if ((s64)(now - waits->exact_second) > SECOND)
        waits->exact_second = now, waits->exact_frames = 0;
    if (waits->exact_frames < EXACT_FRAMES_PER_SECOND)
        return true;
    count_drop(DROP_EXACT_WAITS_FULL);
    return false;
}

static __always_inline void count_as_idle(struct thread_state *state, struct resumption *r) {
    __sync_fetch_and_add(&state->idle_time, r->slept_weight);
    r->slept = r->slept_weight = r->whole = state->monitor_time = r->seems_idle = 0;
}

// allow_short_way says which of the thread's next waits count_down may take.
static __always_inline void allow_short_way(struct task_struct *task, const struct thread_state *state,
                                            struct off_cpu_account *account) {
    nanoseconds_t total = off_cpu_by_scheduler(task);
    bool arrival_noted = (s64)(total - account->by_scheduler) > 0;
    account->by_scheduler = total;
    account->short_below = arrival_noted && !state->passed && !state->monitor_time ? state->short_below : 0;
    account->idle_sp = state->idle.call == SYS_FUTEX ? state->idle.sp : 0;
    account->rests = state->idle.between_tasks || (!state->thread && !state->idle.witness);
    account->witness = state->idle.witness, account->witness_value = state->idle.witness_value;
}

// take_wait moves the time that the present thread has just spent off the CPU from its account to r.
static __always_inline bool take_wait(struct task_struct *task, struct thread_state *state,
                                      struct off_cpu_account *account, struct resumption *r) {
    nanoseconds_t total = r->now - task->se.sum_exec_runtime, delay = task->sched_info.run_delay;
    // A pass may be taking the earlier part at this moment.
    s64 off = total - __sync_lock_test_and_set(&account->counted, total);
    bool has_slept = (u32)task->nvcsw != account->sleeps;
    r->queued = delay - account->run_delay;
    account->run_delay = delay, account->sleeps = task->nvcsw, account->preemptions = task->nivcsw;
    if (off <= 0)
        return false;
    if (!has_slept || r->queued > off)
        r->queued = off;
    // A sleep that a pass has seen must get an end, even if the pass took all its time.
    if (state->passed && r->queued == off)
        r->queued--;
    r->slept = off - r->queued;
    return true;
}

// measure accounts for the wait that has just ended. It returns false if there is nothing to sample.
static __always_inline bool measure(struct task_struct *task, struct thread_state *state,
                                    struct off_cpu_account *account, struct resumption *r) {
    const struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    allow_short_way(task, state, account);
    if (!take_wait(task, state, account, r))
        return false;
    if (r->slept >= SHORTEST_TIMEOUT && has_rested(task, account, regs)) {
        __sync_fetch_and_add(&account->rested, r->slept);
        r->slept = state->passed = state->monitor_time = 0;
    }
    nanoseconds_t off = r->slept + r->queued;
    bool whole = state->passed || state->monitor_time || off >= state->short_below;
    nanoseconds_t weight = whole ? off : sample_time(&account->short_waits, state->short_period, off);
    if (weight) {
        r->slept_weight = weight == off ? r->slept : r->slept * weight / off;
        r->queued_weight = weight - r->slept_weight;
        return true;
    }
    return r->slept >= SHORTEST_TIMEOUT && may_be_monitor(account, regs);
}

// skip_stolen_time keeps the steal time of a running thread out of its next wait. The scheduler does not
// count that as running, nor on some kernels the time of interrupts, and it keeps no time at which a sleep
// began.
static __noinline int skip_stolen_time(struct task_struct *task) {
    struct thread_state *state = bpf_task_storage_get(&thread_states, task, NULL, 0);
    if (!bpf_core_field_exists(task->se.cfs_rq) || !state)
        return 0;
    struct rq *queue = BPF_CORE_READ(task, se.cfs_rq, rq);
    nanoseconds_t stolen = BPF_CORE_READ(queue, clock) - BPF_CORE_READ(queue, clock_task);
    s64 more = stolen - state->stolen;
    if (state->stolen && state->sampled_switches == switches_of(task) && more > 0) {
        struct off_cpu_account *account = account_of(task, &state->account);
        account->counted += more, account->by_scheduler += more;
    }
    state->stolen = stolen, state->sampled_switches = switches_of(task);
    return 0;
}

// classify finds out what it can of a sleep without a walk.
static __always_inline void classify(struct task_struct *task, struct jvm *jvm, struct thread_state *state,
                                     struct resumption *r) {
    const struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    r->whole = state->passed + r->slept;
    state->passed = 0;
    bool may_hold_up = r->whole >= LONG_WAIT && is_recent(jvm->waits.last_long_contention, r->now);
    bool wanted_whole = may_hold_up || r->whole >= jvm->waits.shortest;
    if (is_at(&state->idle, regs) && (r->slept < LONG_WAIT || !is_stopped(task))) {
        u32 value = 0;
        if (state->idle.witness)
            bpf_probe_read_user(&value, sizeof(value), (void *)state->idle.witness);
        r->seems_idle = value == state->idle.witness_value;
    }
    // Its span may differ each time, but at one place it holds the same locks.
    bool needs_check = (r->whole >= LONG_WAIT && is_traced(jvm) && !state->idle.between_tasks) ||
                       (may_hold_up && r->now - state->idle_checked > SECOND);
    if (r->seems_idle && !needs_check) {
        count_as_idle(state, r);
        return;
    }
    address_t monitor = 0;
    if (regs->orig_ax == SYS_FUTEX) {
        if (state->thread)
            bpf_probe_read_user(&monitor, WORD, (void *)state->thread + jvm->waits.layout.entering_monitor);
        // A thread that has had no walk yet may be waiting for one too.
        if (monitor || (!state->thread && r->whole >= SHORTEST_TIMEOUT))
            r->class = MONITOR_WAITS;
        r->timed_out = (r->class == MONITOR_WAITS || wanted_whole) && timed_out(regs->r10, r->now);
    }
    if (r->class == MONITOR_WAITS)
        r->whole += state->monitor_time;
    // Up to JDK 23, one of a monitor's waiters wakes up now and then, and sleeps on unless the monitor is
    // free.
    bool sleeps_on = r->class == MONITOR_WAITS && r->timed_out && (!monitor || is_owned(jvm, monitor));
    state->monitor_time = sleeps_on ? r->whole + r->queued : 0;
    if (sleeps_on)
        account_of(task, &state->account)->short_below = 0;
}

static __always_inline void fill_in_times(struct wait_record *wait, const struct resumption *r) {
    wait->end = r->now;
    wait->slept = r->slept, wait->queued = r->queued, wait->whole = r->whole;
    wait->throttled = wait->running = wait->open = 0;
    wait->timed_out = r->timed_out;
}

// weigh_wait decides how much time a described wait represents. It returns false if the wait is not sampled.
static __noinline bool weigh_wait(struct walker *walker, struct thread_state *state) {
    struct resumption *r = &walker->walk->resumption;
    struct wait_record *wait = &walker->walk->wait;
    struct waits *waits = &walker->jvm->waits;
    if (r->seems_idle && !in_request(&walker->walk->stack.key.labels) && !wait->held[0]) {
        state->idle_checked = r->now;
        count_as_idle(state, r);
        wait->slept = wait->whole = 0;
        wait->kind = WAIT_NONE;
    }
    // The guess that it waits for a monitor may have been wrong.
    if (wait->slept && (wait->kind != WAIT_MONITOR || !wait->timed_out))
        state->monitor_time = 0;
    wait->exact = !r->thinned && is_exact(walker) && has_room_for_exact(waits, r->now);
    if (wait->exact)
        r->slept_weight = r->slept, r->queued_weight = r->queued;
    else if (!r->thinned)
        thin_out_wait(waits, state, r);
    wait->slept_weight = r->slept_weight, wait->queued_weight = r->queued_weight;
    state->thread = walker->walk->stack.java_thread ? walker->walk->stack.thread : 0;
    return wait->slept_weight || wait->queued_weight;
}

// queue_price returns the frames to charge for a walk of a thread in the run queue. In a JVM with very many
// short waits, the short ones there are mostly threads taking turns, and their stacks say little.
static __always_inline u32 queue_price(const struct waits *waits, const struct wait_record *wait, u32 depth) {
    bool taking_turns = wait->queued < LONG_WAIT && waits->short_waits.interval > 2 * waits->finest;
    return taking_turns ? 3 * (WALK_OVERHEAD + depth) - WALK_OVERHEAD : depth;
}

// finish_wait sends a wait whose stack has been walked, and charges the walk.
static __noinline int finish_wait(struct walker *walker, struct thread_state *state) {
    struct walk *walk = walker->walk;
    struct wait_record *wait = &walk->wait;
    struct waits *waits = &walker->jvm->waits;
    if (wait->exact)
        waits->exact_frames += WALK_OVERHEAD + walk->stack.depth;
    else if (wait->slept_weight)
        note_walk(&waits->thinning[walk->resumption.class == MONITOR_WAITS], walk->stack.depth,
                  wait->slept_weight);
    if (!wait->exact && wait->queued_weight)
        note_walk(&waits->thinning[QUEUE_WAITS], queue_price(waits, wait, walk->stack.depth),
                  wait->queued_weight);
    if (send_wait(walker))
        note_sample(walker, state);
    else
        count_lost(walker, PURPOSE_OFF_CPU, 0, wait->slept_weight + wait->queued_weight);
    return 0;
}

static __always_inline struct jvm *waiting_jvm(struct task_struct *task) {
    struct jvm *jvm = bpf_task_storage_get(&jvms, task->group_leader, NULL, 0);
    return jvm && jvm->waits.enabled && !(task->flags & PF_EXITING) ? jvm : NULL;
}

// pace_short_waits samples short waits more coarsely in a JVM that has very many of them.
static __always_inline void pace_short_waits(struct waits *waits, struct thread_state *state,
                                             const struct resumption *r) {
    struct thinning *pace = &waits->short_waits;
    relax(pace, r->now);
    if (r->slept + r->queued < waits->short_below && (r->slept_weight || r->queued_weight))
        note_walk(pace, 0, waits->finest);
    if (pace->interval > waits->coarsest)
        pace->interval = waits->coarsest;
    state->short_below = waits->short_below;
    state->short_period = pace->interval > waits->finest ? pace->interval : waits->finest;
}

// The number of switches that sample_resumed has taken. CPUs may race here.
u64 measured_switches;

// sample_resumed is the hook, for the switches that count_down leaves. It is kept out of line, since a
// program with a large stack frame is slower to enter.
static __noinline int sample_resumed(struct task_struct *task) {
    struct thread_state *state = bpf_task_storage_get(&thread_states, task, NULL, 0);
    struct jvm *jvm = NULL;
    if (!state) {
        jvm = waiting_jvm(task);
        state = jvm ? thread_state_of(task, jvm) : NULL;
    }
    if (!state)
        return 0;
    measured_switches++;
    struct resumption r = {.now = bpf_ktime_get_ns()};
    bool sampled = measure(task, state, account_of(task, &state->account), &r);
    take_slot(task, &state->account);
    jvm = sampled ? waiting_jvm(task) : NULL;
    if (!jvm)
        return 0;
    // The state may be from before an exec, or from an earlier time that the JVM was observed.
    if (state->jvm != jvm->id) {
        thread_state_of(task, jvm);
        return 0;
    }
    pace_short_waits(&jvm->waits, state, &r);
    if (r.slept)
        classify(task, jvm, state, &r);
    r.thinned = !may_be_exact(jvm, &r);
    if (r.thinned) {
        thin_out_wait(&jvm->waits, state, &r);
        if (!r.slept_weight && !r.queued_weight)
            return 0;
    }
    // Throttling lasts longer than that.
    nanoseconds_t throttled = r.queued >= MILLISECOND ? throttled_part(task, r.queued, r.now) : 0;
    struct walker walker = {claim_walk(), jvm};
    if (!walker.walk) {
        __sync_fetch_and_add(&state->lost_time, r.slept_weight + r.queued_weight);
        return 0;
    }
    // The verifier does not track what is in a map, and so checks the walk once for all the ways that lead
    // here.
    walker.walk->resumption = r;
    fill_in_times(&walker.walk->wait, &r);
    walker.walk->wait.throttled = throttled;
    describe_wait(&walker, task);
    if (weigh_wait(&walker, state)) {
        walk_stack(&walker, !needs_native_frames(&walker));
        finish_wait(&walker, state);
    }
    release_walk(&walker);
    return 0;
}

// A notify changes the status of a waiting thread, and wakes it only when the monitor is free.
static __noinline bool was_notified(struct walker *walker, const struct thread_state *state) {
    walker->walk->stack.thread = state->thread;
    return read_status(walker) != state->open_status;
}

// take_open_wait claims the time that a sleeping thread has been off the CPU since it was last counted.
static __noinline bool take_open_wait(struct task_struct *task, struct thread_state *state,
                                      nanoseconds_t counted, nanoseconds_t time) {
    struct off_cpu_account *account = account_of(task, &state->account);
    account->short_below = 0;
    if (__sync_val_compare_and_swap(&account->counted, counted, counted + time) != counted)
        return false;
    state->passed += time;
    return true;
}

// sample_open_wait is a pass's visit to one thread. It walks a sleeping thread's stack only if Go does not
// have it yet.
static __always_inline void sample_open_wait(struct walker *walker, struct thread_state *state,
                                             struct thread_times *times) {
    struct task_struct *task = walker->remote;
    struct waits *waits = &walker->jvm->waits;
    struct wait_record *wait = &walker->walk->wait;
    u64 switches = switches_of(task);
    barrier();
    nanoseconds_t now = bpf_ktime_get_ns(), counted = account_of(task, &state->account)->counted;
    s64 time = now - task->se.sum_exec_runtime - counted;
    barrier();
    if (on_cpu(task) || !task->__state || time <= 0)
        return;
    bool same_epoch = state->epoch == waits->epoch;
    if (same_epoch && state->open_switches == switches &&
        !(state->open_status && was_notified(walker, state))) {
        times->open = take_open_wait(task, state, counted, time) ? time : 0;
        if (state->open_lock.address && waits->owners) {
            walker->walk->lock = state->open_lock;
            walker->walk->lock.seen = waits->last_long_contention = now;
            note_contended(waits, &walker->walk->lock);
        }
        return;
    }
    const struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    if (same_epoch && is_at(&state->idle, regs) && !is_stopped(task) &&
        read_witness(walker, &state->idle) == state->idle.witness_value) {
        times->idle += take_open_wait(task, state, counted, time) ? time : 0;
        return;
    }
    if (same_epoch && state->passed + time < SHORTEST_OPEN_WAIT)
        return;
    __builtin_memset(wait, 0, __builtin_offsetof(struct wait_record, detail));
    wait->end = now;
    wait->slept = wait->slept_weight = time;
    wait->whole = state->monitor_time + state->passed + time;
    wait->open = true;
    describe_wait(walker, task);
    walk_stack(walker, !needs_native_frames(walker));
    __sync_fetch_and_add(&remote_walks, 1);
    // If the thread ran meanwhile, this may be a mix of two stacks, and the hook has counted the time.
    if (on_cpu(task) || switches_of(task) != switches || !take_open_wait(task, state, counted, time))
        return;
    // Thousands of new stacks can fill the ring. Go then reads it, and asks for another pass.
    walker->walk->is_retried = true;
    if (!send_wait(walker)) {
        take_open_wait(task, state, counted + time, -time);
        times->no_room = true;
        return;
    }
    note_sample(walker, state);
    state->epoch = waits->epoch;
    state->open_switches = wait->settled && !walker->walk->frozen.lost ? switches : 0;
    state->open_status = wait->kind == WAIT_OBJECT ? walker->walk->stack.key.labels.status : 0;
    state->open_lock = walker->walk->lock;
}

// take_idle_time starts what a pass tells Go of a thread.
static __noinline int take_idle_time(struct task_struct *task, struct thread_state *state,
                                     struct thread_times *times) {
    struct off_cpu_account *account = account_of(task, &state->account);
    // The thread's idle place may change.
    account->short_below = 0;
    times->idle =
        __sync_lock_test_and_set(&state->idle_time, 0) + __sync_lock_test_and_set(&account->rested, 0);
    times->lost = __sync_lock_test_and_set(&state->lost_time, 0);
    if (state->idle_passes && !--state->idle_passes)
        state->idle.sp = 0;
    return 0;
}
