// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The system calls in which a thread can wait.
#pragma once

#include "kernel.h"

enum system_call {
    NO_SYSTEM_CALL = -1,
    SYS_READ,
    SYS_WRITE,
    SYS_POLL = 7,
    SYS_PREAD = 17,
    SYS_PWRITE,
    SYS_READV,
    SYS_WRITEV,
    SYS_SELECT = 23,
    SYS_MSYNC = 26,
    SYS_SENDFILE = 40,
    SYS_CONNECT = 42,
    SYS_RECVMSG = 47,
    SYS_FCNTL = 72,
    SYS_FDATASYNC = 75,
    SYS_FTRUNCATE = 77,
    SYS_FUTEX = 202,
    SYS_GETDENTS = 217,
    SYS_RESTART = 219,
    SYS_EPOLL_WAIT = 232,
    SYS_PSELECT = 270,
    SYS_PPOLL,
    SYS_EPOLL_PWAIT = 281,
    SYS_FALLOCATE = 285,
    SYS_ACCEPT4 = 288,
    SYS_PREADV = 295,
    SYS_PWRITEV,
    SYS_RECVMMSG = 299,
    SYS_SENDMMSG = 307,
    SYS_EPOLL_PWAIT2 = 441,
};

static __always_inline bool takes_descriptor(s64 call) {
    return call == SYS_READ || call == SYS_WRITE || (call >= SYS_PREAD && call <= SYS_WRITEV) ||
           call == SYS_SENDFILE || (call >= SYS_CONNECT && call <= SYS_RECVMSG) ||
           (call >= SYS_FCNTL && call <= SYS_FDATASYNC) || call == SYS_FTRUNCATE || call == SYS_GETDENTS ||
           call == SYS_FALLOCATE || call == SYS_ACCEPT4 || call == SYS_PREADV || call == SYS_PWRITEV ||
           call == SYS_RECVMMSG || call == SYS_SENDMMSG;
}

static __always_inline bool waits_for_any(s64 call) {
    return call == SYS_SELECT || call == SYS_PSELECT || call == SYS_EPOLL_WAIT || call == SYS_EPOLL_PWAIT ||
           call == SYS_EPOLL_PWAIT2;
}

// call_of identifies the system call that a thread is in, with its descriptor if it takes one.
static __always_inline u64 call_of(const struct pt_regs *regs) {
    return regs->orig_ax == SYS_FUTEX ? SYS_FUTEX : regs->di << 16 | (u16)regs->orig_ax;
}
