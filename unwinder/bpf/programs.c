// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The triggers of the stack walker.

#include "exits.h"
#include "probes.h"
#include "unmounted_waits.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

#define PURPOSE_BITS 2
#define PURPOSE_MASK ((1 << PURPOSE_BITS) - 1)
#define USER_MODE 3

// is_dump reads the record, since Linux 6.1's verifier can misjudge a flag that is kept across a call.
static __always_inline bool is_dump(const volatile struct walk *walk) {
    return walk->stack.key.labels.purpose == PURPOSE_DUMP;
}

static __always_inline int on_perf_event(struct bpf_perf_event_data *context, u64 cookie) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct jvm *jvm = bpf_task_storage_get(&jvms, task->group_leader, NULL, 0);
    if (!jvm)
        return 0;
    nanoseconds_t period = cookie & ~PURPOSE_MASK;
    enum purpose purpose = cookie & PURPOSE_MASK;
    bool watched = watching && purpose == PURPOSE_ALLOC;
    struct thread_state *state = NULL;
    if (sampling_waits && purpose == PURPOSE_CPU)
        skip_stolen_time(task);
    if (purpose != PURPOSE_CPU && !watched) {
        state = thread_state_of(task, jvm);
        if (!state || (purpose == PURPOSE_DUMP && !wants_dump(jvm, state)))
            return 0;
        if (purpose == PURPOSE_WALL)
            period = take_uncounted(&state->on_cpu_counted, task->se.sum_exec_runtime);
    }
    struct walker walker = {claim_walk(), jvm};
    struct walk *walk = walker.walk;
    if (!walk)
        return 0;
    load_saved_registers(walk, task);
    // A walk that is captured recalls nothing, so tests of accuracy capture only half.
    bool captured = capturing && (capturing_all || bpf_get_prandom_u32() % 2);
    if (captured && !(walker.capture = begin_capture(walk, task->thread.fsbase))) {
        release_walk(&walker);
        return 0;
    }
    begin_record(&walker, task);
    walk->stack.key.labels.purpose = purpose;
    read_span(&walker);
    if (watched) {
        if (!describe_watched(&walker, cookie >> PURPOSE_BITS, context->addr)) {
            release_walk(&walker);
            return 0;
        }
    } else if (state) {
        walk->stack.key.labels.status = evaluate(&walker, &jvm->thread_status);
        if (is_dump(walk))
            describe_for_dump(&walker, task);
    } else if ((context->regs.cs & USER_MODE) != USER_MODE) {
        long size = bpf_get_stack(context, walk->buffer, BUFFER_SIZE, 0);
        walk->kernel_depth = size > 0 ? size / WORD : 0;
    }
    // An exiting thread has no user stack any more.
    if (task->flags & PF_EXITING)
        walk->pc = 0;
    walk_stack(&walker, watched || (is_dump(walk) && !dump_native));
    if (watched)
        send(&walker, RECORD_EVENT);
    else if (!state || !is_dump(walk))
        count_stack(&walker, COUNT_UNIT, period);
    else if (send_frame_contents(&walker))
        send_dump(&walker, state);
    if (sampling_waits && purpose == PURPOSE_CPU && jvm->waits.owners)
        send_running_owner(&walker, period);
    if (capturing && walker.capture && walk->sent && (capturing_all || walk->marked))
        end_capture(&walker);
    release_walk(&walker);
    return 0;
}

// This serves timers and watchpoints. Only a hit for which it returns 1 counts towards a watchpoint's limit.
SEC("perf_event")
int on_timer(struct bpf_perf_event_data *context) {
    u64 cookie = bpf_get_attach_cookie(context);
    on_perf_event(context, cookie);
    return (cookie & PURPOSE_MASK) == PURPOSE_ALLOC;
}

static __always_inline void on_hit(struct pt_regs *context, struct jvm *jvm, struct site *site, u32 id) {
    if (site->frees)
        return forget_block(site, context->di);
    if (site->role == ROLE_END && !site->keyed && !has_begun(site, context->sp))
        return;
    struct allocation allocation = {};
    if (site->purpose == PURPOSE_ALLOC && !note_allocation(context, jvm, site, &allocation))
        return;
    struct walker walker = {claim_walk(), jvm};
    if (!walker.walk)
        return;
    load_registers(walker.walk, context);
    walker.walk->event.site = id;
    walker.walk->allocation = allocation;
    handle_site(&walker, bpf_get_current_task_btf(), site);
    release_walk(&walker);
}

SEC("uprobe")
int on_probe(struct pt_regs *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct jvm *jvm = bpf_task_storage_get(&jvms, task->group_leader, NULL, 0);
    u32 id = bpf_get_attach_cookie(context);
    struct site *site = bpf_map_lookup_elem(&sites, &id);
    if (!jvm || !site || site->jvm != jvm->id)
        return 0;
    count_hit(site);
    on_hit(context, jvm, site, id);
    end_hit(site);
    return 0;
}

// jvm_of is for programs that may sleep.
static __always_inline struct jvm *jvm_of(struct task_struct *task) {
    if (task->flags & PF_EXITING)
        return NULL;
    if (bpf_rcu_read_lock)
        bpf_rcu_read_lock();
    struct jvm *jvm = bpf_task_storage_get(&jvms, task->group_leader, NULL, 0);
    if (bpf_rcu_read_unlock)
        bpf_rcu_read_unlock();
    return jvm;
}

SEC("iter.s/task")
int on_dump(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    struct jvm *jvm = task ? jvm_of(task) : NULL;
    struct thread_state *state = jvm ? thread_state_of(task, jvm) : NULL;
    if (!state || on_cpu(task) || !wants_dump(jvm, state))
        return 0;
    struct walker walker = {claim_walk(), jvm, task};
    if (!walker.walk)
        return 0;
    dump_sleeping_thread(&walker, state);
    release_walk(&walker);
    return 0;
}

// may_be_jvm spares other processes a helper call. Hardly any of them has task storage.
static __always_inline bool may_be_jvm(struct task_struct *task) {
    return task->group_leader->bpf_storage;
}

// This runs as any thread ends.
SEC("raw_tp")
int on_exit(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct jvm *jvm = may_be_jvm(task) ? bpf_task_storage_get(&jvms, task->group_leader, NULL, 0) : NULL;
    if (jvm)
        note_exit(task, jvm);
    if (sampling_waits && task->bpf_storage)
        free_slot(task);
    return 0;
}

// This runs in any thread that gets a CPU. Where the kernel lacks that tracepoint, it is loaded as a
// kretprobe.
SEC("raw_tp")
int on_resume(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    if (may_be_jvm(task) && !count_down(task))
        sample_resumed(task);
    return 0;
}

SEC("iter.s/task")
int on_open_wait(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    struct jvm *jvm = task ? jvm_of(task) : NULL;
    struct thread_state *state = jvm && jvm->waits.enabled ? thread_state_of(task, jvm) : NULL;
    if (!state)
        return 0;
    // If the record does not fit the output, the kernel calls the program again, and by then the times would
    // be lost.
    struct seq_file *output = context->meta->seq;
    struct thread_times times = {.tid = innermost_tid(task)};
    struct walker walker = {NULL, jvm, task};
    if (output->size - output->count > sizeof(times) && (walker.walk = claim_walk())) {
        take_idle_time(task, state, &times);
        sample_open_wait(&walker, state, &times);
        release_walk(&walker);
    }
    bpf_seq_write(output, &times, sizeof(times));
    return 0;
}

// Any one of the JVM's threads serves to read its memory.
SEC("iter.s/task")
int on_unmounted(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    struct jvm *jvm = task && unmounted_jvm ? jvm_of(task) : NULL;
    if (!jvm || jvm->id != unmounted_jvm)
        return 0;
    struct walker walker = {claim_walk(), jvm, task};
    if (!walker.walk)
        return 0;
    walk_unmounted_batch(&walker);
    release_walk(&walker);
    return 0;
}

SEC("iter.s/task")
int on_unmounted_waits(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    struct jvm *jvm = task && unmounted_waits.count ? jvm_of(task) : NULL;
    if (!jvm)
        return 0;
    struct walker walker = {claim_walk(), jvm, task};
    if (!walker.walk)
        return 0;
    sample_unmounted_batch(&walker);
    release_walk(&walker);
    return 0;
}

// A test runs this to walk a capture.
SEC("raw_tp")
int on_replay(void *context) {
    u32 first = 0;
    struct captured_walk *capture = bpf_map_lookup_elem(&captured_walks, &first);
    struct jvm *jvm = bpf_map_lookup_elem(&replayed_jvm, &first);
    if (!capture || !jvm)
        return 0;
    struct walker walker = {claim_walk(), jvm};
    if (!walker.walk)
        return 0;
    __builtin_memcpy(walker.walk->reg, capture->reg, sizeof(capture->reg));
    walker.walk->pc = capture->pc;
    find_thread(&walker, capture->fs_base);
    walk_stack(&walker, false);
    send(&walker, RECORD_STACK);
    release_walk(&walker);
    return 0;
}

// bpf2go finds a type only if something refers to it.
const struct {
    struct table_index index;
    struct frame frame;
    struct stack_header stack;
    struct event_header event;
    enum table_format table_format;
    enum frame_format frame_format;
    enum count_format count_format;
    enum marker marker;
    enum drop drop;
    enum sent_format sent_format;
    enum capture_format capture_format;
    struct fault fault;
    struct wait_record wait_record;
    struct thread_times thread_times;
    struct peer peer;
    enum wait_class wait_class;
    struct piece_header piece_header;
    enum piece_format piece_format;
    struct captured_walk captured_walk;
    struct captured_page captured_page;
} *types_for_go;
