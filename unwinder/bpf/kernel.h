// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The few kernel types that we read. The loader relocates their fields against the running kernel's BTF.
#pragma once

#include <stdbool.h>
#include <linux/types.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

typedef u64 address_t;
typedef u64 nanoseconds_t;

#define RELOCATED __attribute__((preserve_access_index))

// This layout is the x86_64 ptrace ABI.
struct pt_regs {
    u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp, ss;
};

struct bpf_perf_event_data {
    struct pt_regs regs;
    u64 sample_period;
    u64 addr;
};

struct upid {
    int nr;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct thread_struct {
    unsigned long fsbase;
} RELOCATED;

struct rq {
    u64 clock, clock_task;
} RELOCATED;

struct cfs_rq {
    struct rq *rq;
} RELOCATED;

struct sched_entity {
    u64 sum_exec_runtime;
    struct cfs_rq *cfs_rq;
} RELOCATED;

struct signal_struct {
    int group_exit_code;
    unsigned int flags;
    struct mm_struct *oom_mm;
} RELOCATED;

struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
} RELOCATED;

struct sched_info {
    unsigned long long run_delay, last_arrival;
} RELOCATED;

struct hrtimer {
    s64 _softexpires;
} RELOCATED;

struct cfs_bandwidth {
    s64 period;
    struct hrtimer period_timer;
    int nr_throttled;
} RELOCATED;

struct task_group {
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
} RELOCATED;

struct qstr {
    const unsigned char *name;
} RELOCATED;

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
} RELOCATED;

struct vfsmount {
    struct dentry *mnt_root;
} RELOCATED;

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
} RELOCATED;

// The kernel calls this struct path, which is a name of ours too.
struct path___kernel {
    struct vfsmount *mnt;
    struct dentry *dentry;
} RELOCATED;

struct inode {
    unsigned short i_mode;
} RELOCATED;

struct file {
    struct path___kernel f_path;
    struct inode *f_inode;
    void *private_data;
} RELOCATED;

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} RELOCATED;

struct files_struct {
    struct fdtable *fdt;
} RELOCATED;

struct fs_struct {
    struct path___kernel root;
} RELOCATED;

struct in6_addr {
    u8 bytes[16];
};

struct sock_common {
    u32 skc_daddr;
    u16 skc_dport, skc_num;
    unsigned short skc_family;
    unsigned char skc_state;
    struct in6_addr skc_v6_daddr;
} RELOCATED;

struct sock {
    struct sock_common __sk_common;
    u32 sk_max_ack_backlog;
} RELOCATED;

struct socket {
    struct sock *sk;
} RELOCATED;

struct task_struct {
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct uprobe_task *utask;
    struct thread_struct thread;
    struct sched_entity se;
    struct sched_info sched_info;
    struct task_group *sched_task_group;
    struct files_struct *files;
    struct fs_struct *fs;
    struct bpf_local_storage *bpf_storage;
    unsigned long nvcsw, nivcsw;
    u64 start_time;
    unsigned int flags, __state, in_iowait : 1, frozen : 1;
    int pid, on_cpu, static_prio;
    char comm[16];
} RELOCATED;

#define PF_EXITING 0x4
// This is the static_prio of nice 0.
#define DEFAULT_PRIORITY 120

struct seq_file {
    unsigned long size, count;
} RELOCATED;

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

// These came in Linux 6.2, along with the need for them.
extern void bpf_rcu_read_lock(void) __ksym __weak;
extern void bpf_rcu_read_unlock(void) __ksym __weak;

// The field is an int in older kernels and a byte in newer ones.
static __always_inline bool on_cpu(struct task_struct *task) {
    return *(volatile u8 *)((void *)task + bpf_core_field_offset(struct task_struct, on_cpu));
}

// innermost_tid returns a thread's id as its own process sees it.
static __always_inline u32 innermost_tid(struct task_struct *task) {
    struct pid *pid = task->thread_pid;
    u64 level = pid->level;
    u32 tid = 0;
    void *numbers = (void *)pid + bpf_core_field_offset(struct pid, numbers);
    u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof(address), &numbers);
    bpf_probe_read_kernel(&tid, sizeof(tid), (void *)(address + level * bpf_core_type_size(struct upid)));
    return tid;
}
