// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which JVMs the kernel has killed for memory.
#pragma once

#include "maps.h"

#define SIGKILL 9

// Go removes a JVM's id when it learns that the JVM has exited.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1024);
    __type(key, u32);
    __type(value, bool);
} killed SEC(".maps");

// The kernel also marks a process that runs out of memory while it exits by itself, so the signal is checked
// too.
static __always_inline void note_kill(struct task_struct *task, const struct jvm *jvm) {
    if (!task->signal->oom_mm || task->signal->group_exit_code != SIGKILL)
        return;
    u32 id = jvm->id;
    bool yes = true;
    bpf_map_update_elem(&killed, &id, &yes, BPF_NOEXIST);
}
