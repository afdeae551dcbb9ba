// SPDX-License-Identifier: MIT OR GPL-2.0-only
// How JVMs have ended. Otherwise only a process's parent can learn that.
#pragma once

#include "maps.h"

#define SIGKILL 9
#define SIGNAL_GROUP_EXIT 4

struct exit_status {
    // This is what wait(2) gives the parent.
    u32 status;
    u32 killed_for_memory;
};

// Go removes a JVM's id when it learns that the JVM has exited.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1024);
    __type(key, u32);
    __type(value, struct exit_status);
} exits SEC(".maps");

// The kernel also marks a process that runs out of memory while it exits by itself, so the signal is checked
// too.
static __always_inline void note_exit(struct task_struct *task, const struct jvm *jvm) {
    struct signal_struct *process = task->signal;
    if (!(process->flags & SIGNAL_GROUP_EXIT))
        return;
    u32 id = jvm->id;
    struct exit_status exit = {process->group_exit_code, 0};
    if (process->oom_mm && exit.status == SIGKILL)
        exit.killed_for_memory = true;
    // The first thread to end may be ahead of the mark.
    bpf_map_update_elem(&exits, &id, &exit, exit.killed_for_memory ? BPF_ANY : BPF_NOEXIST);
}
