// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Each thread's account of its time off the CPU, and the short way through the scheduler's hook.
//
// Nearly all context switches only count down to the thread's next sample. Finding the thread's task storage
// and reading the clock would be most of their cost. So a thread that switches often keeps its account in a
// table, and those switches use the time that the scheduler has just noted.
#pragma once

#include "syscalls_x86.h"
#include "thinning.h"

#define MILLISECOND 1000000
#define ACCOUNT_SLOTS 2048
// A thread gets a slot once it has had this many switches while observed, so that thousands of idle ones do
// not take all.
#define FREQUENT_SWITCHES 32

// Most of the short way uses only the first cache line.
struct off_cpu_account {
    // This is the thread that has the slot, or 0.
    u32 pid;
    // Only shorter waits may take the short way. With 0, none does.
    u32 short_below;
    // These are the scheduler's counters, as far as they have been accounted for. The time off the CPU is
    // there twice: by the monotonic clock, and by the scheduler's.
    nanoseconds_t counted, by_scheduler, run_delay;
    u32 sleeps;
    u16 preemptions;
    // The thread waits for work in a futex at idle_sp. If it is one of the JVM's own, or a pool's between two
    // tasks, it has no span and holds no Java lock. It then rests there: that time is only added to rested.
    bool rests;
    address_t idle_sp;
    nanoseconds_t rested;
    // This samples all the thread's short waits, before anything else is known of them.
    struct countdown short_waits;
    // This counts the switches for which it could have had a slot.
    u32 switches;
    // These are those of the idle_place.
    u32 witness_value;
    address_t witness;
};

static struct {
    struct off_cpu_account account;
} __attribute__((aligned(128))) account_slots[ACCOUNT_SLOTS];

static __always_inline struct off_cpu_account *slot_of_task(struct task_struct *task) {
    return &account_slots[(u32)task->pid % ACCOUNT_SLOTS].account;
}

// account_of returns a thread's slot, or else the account in its task storage.
static __always_inline struct off_cpu_account *account_of(struct task_struct *task,
                                                          struct off_cpu_account *stored) {
    struct off_cpu_account *slot = slot_of_task(task);
    return slot->pid == task->pid ? slot : stored;
}

// take_slot moves the present thread's account to the table, if its slot is free.
static __always_inline void take_slot(struct task_struct *task, struct off_cpu_account *stored) {
    struct off_cpu_account *slot = slot_of_task(task);
    u32 pid = task->pid;
    if (slot->pid || ++stored->switches < FREQUENT_SWITCHES || (task->flags & PF_EXITING) ||
        __sync_val_compare_and_swap(&slot->pid, 0, pid))
        return;
    stored->pid = pid;
    *slot = *stored;
    slot->rested = __sync_lock_test_and_set(&stored->rested, 0);
}

static __always_inline void free_slot(struct task_struct *task) {
    struct off_cpu_account *slot = slot_of_task(task);
    if (slot->pid == task->pid)
        slot->pid = 0;
}

// off_cpu_by_scheduler is the present thread's time off the CPU so far, plus a constant. The scheduler now
// and then notes no arrival, and the time then seems to have fallen.
static __always_inline nanoseconds_t off_cpu_by_scheduler(struct task_struct *task) {
    return task->sched_info.last_arrival - task->se.sum_exec_runtime;
}

// is_stopped is true of a thread in SIGSTOP, under a debugger or in a frozen cgroup, until it has resumed.
static __always_inline bool is_stopped(struct task_struct *task) {
    return BPF_CORE_READ_BITFIELD_PROBED(task, frozen);
}

static __always_inline bool has_rested(struct task_struct *task, const struct off_cpu_account *account,
                                       const struct pt_regs *regs) {
    if (!account->rests || regs->sp != account->idle_sp || regs->orig_ax != SYS_FUTEX || is_stopped(task))
        return false;
    u32 value = 0;
    if (account->witness)
        bpf_probe_read_user(&value, sizeof(value), (void *)account->witness);
    return value == account->witness_value;
}

// A futex with a timeout may be the start of a long wait for a monitor, whose first timeout is a millisecond.
#define SHORTEST_TIMEOUT (MILLISECOND / 2)

static __always_inline bool may_be_monitor(const struct off_cpu_account *account,
                                           const struct pt_regs *regs) {
    return regs->orig_ax == SYS_FUTEX && regs->r10 && regs->sp != account->idle_sp;
}

// count_down accounts for the wait that the present thread has just ended, if that is all there is to do.
// Otherwise it changes nothing, and returns false.
static __always_inline bool count_down(struct task_struct *task) {
    struct off_cpu_account *account = slot_of_task(task);
    if (account->pid != task->pid)
        return false;
    u32 sleeps = task->nvcsw;
    u16 preemptions = task->nivcsw;
    // The scheduler may have chosen the same thread again.
    if (sleeps == account->sleeps && preemptions == account->preemptions)
        return true;
    nanoseconds_t total = off_cpu_by_scheduler(task), delay = task->sched_info.run_delay;
    s64 off = total - account->by_scheduler, rested = 0;
    s64 slept = sleeps == account->sleeps ? 0 : off - (delay - account->run_delay);
    if (slept >= SHORTEST_TIMEOUT) {
        const struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
        if (has_rested(task, account, regs))
            rested = slept;
        else if (may_be_monitor(account, regs))
            return false;
    }
    if (off <= 0 || off - rested >= account->short_below || off - rested >= account->short_waits.left)
        return false;
    account->short_waits.left -= off - rested;
    account->by_scheduler = total, account->run_delay = delay;
    account->sleeps = sleeps, account->preemptions = preemptions;
    account->counted += off;
    if (rested)
        __sync_fetch_and_add(&account->rested, rested);
    return true;
}
