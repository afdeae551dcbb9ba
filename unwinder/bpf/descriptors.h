// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What a system call waits on: a socket and its peer, or a file and its folder.
#pragma once

#include "memory.h"
#include "syscalls_x86.h"

#define FILE_TYPE 0170000
#define SOCKET_FILE 0140000
#define REGULAR_FILE 0100000
#define DIRECTORY 0040000
#define AF_INET 2
#define AF_INET6 10
#define TCP_LISTEN 10
#define MAX_FOLDER_DEPTH 32
#define MAX_FOLDER_NAME 64

static __always_inline enum wait_kind describe_socket(struct wait_record *wait, struct socket *socket) {
    struct sock *sock = BPF_CORE_READ(socket, sk);
    struct peer *peer = (struct peer *)wait->detail;
    if (BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN)
        return WAIT_SELECT;
    u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
    if (family != AF_INET && family != AF_INET6)
        return WAIT_SOCKET;
    *peer = (struct peer){};
    wait->detail_length = sizeof(*peer);
    // An accepted socket inherits its listener's backlog. Its peer is a client, whose address is never sent
    // to Go.
    if (BPF_CORE_READ(sock, sk_max_ack_backlog)) {
        peer->local_port = BPF_CORE_READ(sock, __sk_common.skc_num);
        return WAIT_SOCKET;
    }
    peer->port = __builtin_bswap16(BPF_CORE_READ(sock, __sk_common.skc_dport));
    if (family == AF_INET6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
        bpf_core_read(peer->address, sizeof(peer->address), &sock->__sk_common.skc_v6_daddr);
    } else {
        peer->address[10] = peer->address[11] = 0xff;
        bpf_core_read(peer->address + 12, 4, &sock->__sk_common.skc_daddr);
    }
    return WAIT_SOCKET;
}

// add_folder appends the name of one folder and a NUL, and moves up. The root adds just the NUL.
static long add_folder(u64 step, struct walker *walker) {
    struct walk *walk = walker->walk;
    struct dentry *dentry = (void *)walk->folder.dentry;
    struct mount *mount = (void *)walk->folder.mount;
    u64 length = walk->wait.detail_length;
    barrier_var(length);
    if (length > MAX_WAIT_DETAIL - MAX_FOLDER_NAME)
        return 1;
    struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
    bool at_top = dentry == BPF_CORE_READ(mount, mnt.mnt_root);
    if ((address_t)dentry == walk->folder.root || (at_top && parent == mount)) {
        walk->wait.detail[length] = 0;
        walk->wait.detail_length++;
        return 1;
    }
    if (at_top) {
        walk->folder.dentry = (address_t)BPF_CORE_READ(mount, mnt_mountpoint);
        walk->folder.mount = (address_t)parent;
        return 0;
    }
    // The first name would be the file's own.
    if (walk->folder.passed_file) {
        long size = bpf_probe_read_kernel_str(walk->wait.detail + length, MAX_FOLDER_NAME,
                                              BPF_CORE_READ(dentry, d_name.name));
        walk->wait.detail_length += size > 0 ? size : 0;
    }
    walk->folder.passed_file = true;
    walk->folder.dentry = (address_t)BPF_CORE_READ(dentry, d_parent);
    return walk->folder.dentry == (address_t)dentry;
}

// describe_descriptor returns the kind of a wait on one of a task's file descriptors, and adds its detail.
static __noinline enum wait_kind describe_descriptor(struct walker *walker, struct task_struct *task,
                                                     u32 fd) {
    struct walk *walk = walker->walk;
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = NULL;
    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
    u32 type = BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE;
    if (type == SOCKET_FILE)
        return describe_socket(&walk->wait, BPF_CORE_READ(file, private_data));
    if (type != REGULAR_FILE && type != DIRECTORY)
        return WAIT_OTHER;
    walk->folder = (struct folder_search){
        .dentry = (address_t)BPF_CORE_READ(file, f_path.dentry),
        .mount = (address_t)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt),
        .root = (address_t)BPF_CORE_READ(task, fs, root.dentry),
        .passed_file = type == DIRECTORY,
    };
    bpf_loop(MAX_FOLDER_DEPTH, add_folder, walker, 0);
    return WAIT_FILE;
}

// describe_system_call returns the kind of a wait in any system call but futex.
static __always_inline enum wait_kind describe_system_call(struct walker *walker, struct task_struct *task,
                                                           s64 call) {
    const u64 *reg = walker->walk->reg;
    u32 fd = reg[RDI];
    // A read with a timeout polls its one socket. A DNS query may have two.
    bool polls = call == SYS_POLL || call == SYS_PPOLL || call == SYS_RESTART;
    if (polls && reg[RSI] - 1 < 2)
        fd = read_u32(walker, reg[RDI]);
    else if ((polls && reg[RSI]) || waits_for_any(call))
        return WAIT_SELECT;
    else if (!takes_descriptor(call))
        return call == SYS_MSYNC || BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? WAIT_FILE : WAIT_OTHER;
    return describe_descriptor(walker, task, fd);
}
