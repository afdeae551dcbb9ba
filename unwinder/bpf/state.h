// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The state of one walk. It lives in a map: it is too large for the BPF stack, and the verifier need
// not track it there.
#pragma once

#include "maps.h"

#define WORD 8
#define SHADOW_SLOTS 32

enum x86_register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R10 = 10, R13 = 13, R15 = 15, REGISTERS };

struct anchor {
    address_t sp, pc, fp;
};

enum blob_kind : u8 { BLOB_NMETHOD, BLOB_ADAPTER, BLOB_DEOPTIMIZER, BLOB_STUB, BLOB_KINDS };

struct blob {
    address_t start, end, name, frame_complete, deopt_handler, deopt_mh_handler;
    u32 frame_size, compile_id;
    s32 original_pc;
    enum blob_kind kind;
    // It is the nmethod of a native method.
    bool is_native;
    // Its compiler has not said where the prologue ends, as Graal in JDK 11 does not.
    bool unknown_prologue;
};

struct method {
    address_t address, bytecodes;
    u32 code_size, cookie;
};

// recall.h explains these two. An epoch has a JVM's id, and its count of safepoints or of pauses.
#define KNOWN_METHODS 128

struct known_method {
    struct method method;
    u64 epoch;
};

struct known_name {
    address_t thread, name;
    u64 epoch;
};

struct instruction {
    // These hold the bytes to decode.
    u64 low, high;
    s64 displacement, immediate;
    u8 length, opcode, reg, rm;
    // The opcode is in the one-byte map, or is a two-byte conditional jump given as its short form.
    bool basic;
    bool wide;
    // rm is a register; or else memory at rm + displacement; or else other memory.
    bool direct, based;
};

enum simulation_style : u8 {
    IN_NMETHOD,
    IN_DEOPTIMIZER,
    IN_STUB,
    IN_ADAPTER,
    IN_BYTECODE,
    IN_INTRINSIC_ENTRY
};

struct simulation {
    u64 reg[REGISTERS];
    address_t pc, window, begin, end, highest_sp;
    // The last code address that was popped, and where it was.
    address_t popped, popped_from;
    // A conditional jump that was not taken, as a way out of a loop.
    address_t branch_pc, branch_sp, branch_fp;
    address_t shadow_address[SHADOW_SLOTS];
    u64 shadow_value[SHADOW_SLOTS];
    struct instruction instruction;
    u32 budget, window_size;
    enum simulation_style style;
    bool in_prologue, unknown_prologue, passed_call, stored;
};

struct array {
    address_t elements;
    u32 length, shift;
};

struct z_search {
    address_t object, entries;
    u64 index, mask, entry;
};

#define MAX_NESTING 32

// A choice is where a tracer's program goes on if a step fails.
struct choice {
    address_t object;
    u32 next, calls;
};

// span.h runs a tracer's program with this. The fields before pauses are cleared for each run.
struct span_search {
    address_t object, unknown, request;
    s64 number;
    u64 key, endpoint;
    struct span_ids ids;
    u32 next, index, tries, calls;
    bool sampled, found, naming;
    u64 pauses, first;
    struct choice choices[MAX_NESTING];
    u16 returns[MAX_NESTING];
    struct endpoint_name name;
};

// What lies beneath a continuation's frames on the stack. Frames are in flux while the thread freezes or
// thaws them, and a marker replaces those. An unmounted thread has no frames on a stack.
enum beneath : u8 { NO_FRAMES, FROZEN_FRAMES, FRAMES_IN_FLUX, ALL_FRAMES };

enum chunk_stage : u8 { FIND_CONTINUATION, OPEN_CHUNK, CLOSE_CHUNK };

// frozen_x86.h walks a continuation's chunks with this.
struct frozen {
    // slot holds the reference that the next stage loads.
    address_t slot, carrier, continuation;
    // The chunk is 0 unless one is open. Its frames start at the word top, and end at the address bottom.
    address_t chunk, bottom;
    // frozen_window has the chunk's bytes from this address on.
    address_t window;
    u64 pauses;
    // depth is the number of frames that came before the frozen ones.
    u32 top, depth;
    enum chunk_stage stage;
    enum beneath beneath;
    bool is_last;
    // ending: the walk has ended in this chunk. lost: the frozen frames were discarded.
    bool ending, lost;
};

// This is where a thread waits for work. Another wait may be just as deep in the stack, so a word that says
// what the thread waits on must match too: its park blocker, its monitor or the descriptor that it polls.
struct idle_place {
    address_t sp, witness;
    u64 call;
    u32 witness_value;
    // It is a pool's own wait for its next task, which is in no request.
    bool between_tasks;
};

// A resumption is what the hook knows of a wait before it walks anything.
struct resumption {
    nanoseconds_t now, slept, queued, whole, slept_weight, queued_weight;
    enum wait_class class;
    // seems_idle: it slept at its idle place, but for long enough to check that it is in no span and holds no
    // contended lock.
    bool timed_out, seems_idle;
    // The weights are those after the limit on walks.
    bool thinned;
};

// This is what is known of an allocation before anything is walked. The counts are in bytes.
struct allocation {
    // It represents weight, or value after the limit on walks. unseen were allocated before it, and passed no
    // probe.
    u64 size, weight, value, unseen;
    // It is time to tell Go that the thread runs in a loop.
    bool in_loop;
};

// descriptors.h walks from a file up to the root with this.
struct folder_search {
    address_t dentry, mount, root;
    bool passed_file;
};

enum phase : u8 {
    PHASE_KERNEL,
    PHASE_FRAMES,
    PHASE_SIMULATING,
    PHASE_DEOPTIMIZING,
    PHASE_CHUNKS,
    PHASE_FROZEN,
    PHASE_DONE
};

struct walk {
    u32 busy;
    enum phase phase;
    // pc is the next instruction to run, and reg holds every register.
    bool interrupted;
    // The frame is in the state that HotSpot's metadata describes, as at a Java call.
    bool settled;
    // pc is a return address from C, so the interpreter has not saved its bytecode pointer.
    bool after_leaf_call;
    bool java_only, for_dump, novel;
    // A record that finds no room is sent again later, and so is not lost.
    bool is_retried;
    // marked: the walk has a marker. step_marked: the current step added one. sent: the frames have gone to
    // Go.
    bool marked, step_marked, sent;
    // The anchor is at the entry of a continuation, whose frames are on their way to the heap.
    bool freezing;
    // The thread may be a Java thread whose record is paged out.
    bool thread_absent;
    // A GC pause kept the thread's identity from being read.
    bool met_pause;
    // absent is an address that could not be read. asked is in the last page that Go was asked to bring in.
    address_t absent, asked;
    // That address is known to be mapped: it is a blob, its name, or code that is running.
    bool absent_code;
    address_t page;
    // These are the vframeArrayElements that are left in PHASE_DEOPTIMIZING.
    u32 element_count;
    address_t element;
    u32 kernel_depth;
    // A failure discards the frames past this depth, which were found by simulation. 0 means that none were.
    u32 certain_depth;
    address_t pc, sp, fp, stack_high, continuation_entry, continuation_return, left_continuation;
    u64 reg[REGISTERS];
    // An intrinsic's interpreter entry keeps its caller's sp in r13 while it calls a stub. 0 is unknown.
    address_t stub_r13;
    struct anchor anchor;
    struct blob blob;
    struct method method;
    // epoch is that of this walk's known methods, once it has needed one. name_pauses is the pause_count for
    // the name.
    u64 epoch, name_pauses;
    struct known_name known_name;
    struct module module;
    struct simulation simulation;
    struct array array;
    struct z_search z;
    struct span_search span;
    struct frozen frozen;
    u8 frozen_window[BUFFER_SIZE * 2];
    address_t paused_threads;
    u32 held_requests;
    struct sample_key lost_key;
    struct folder_search folder;
    struct contended_lock lock;
    struct idle_place sleeps_at;
    struct resumption resumption;
    struct allocation allocation;
    struct wait_record wait;
    struct known_method known_methods[KNOWN_METHODS];
    // The padding lets an 8-byte load start at any offset below BUFFER_SIZE.
    u8 buffer[BUFFER_SIZE + 2 * WORD];
    struct event_header event;
    struct stack_header stack;
    // The loader makes room for max_depth frames and a marker. For dumps, a header and their places follow.
    struct frame frames[];
};

// A uprobe's program can be preempted and an iterator's can sleep, so a slot for each CPU would not do.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct walk));
} scratch SEC(".maps");

#define MEMO_SIZE 256

// A memo caches blobs and methods, so that the walks of one batch need not read them again.
struct memo {
    struct blob blobs[MEMO_SIZE];
    struct method methods[MEMO_SIZE];
};

struct walker {
    struct walk *walk;
    struct jvm *jvm;
    // This is NULL for the current task.
    struct task_struct *remote;
    // This is NULL unless the walk is being captured.
    struct captured_walk *capture;
};

// Each CPU has a slot of its own, and all share this many more. objects.go has the same number.
#define SPARE_SLOTS 6

static __always_inline struct walk *claim_walk(void) {
    u32 cpu = bpf_get_smp_processor_id();
#pragma unroll
    for (u32 i = 0; i <= SPARE_SLOTS; i++) {
        u32 slot = i ? scratch_slots - i : cpu;
        struct walk *walk = bpf_map_lookup_elem(&scratch, &slot);
        if (walk && __sync_val_compare_and_swap(&walk->busy, 0, 1) == 0) {
            walk->absent = walk->asked = walk->for_dump = walk->is_retried = 0;
            return walk;
        }
    }
    count_drop(DROP_NO_SCRATCH);
    return NULL;
}

static __always_inline u64 mix(u64 hash, u64 value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 32);
}

static __always_inline struct frame *frame_at(struct walk *walk, u64 depth) {
    barrier_var(depth);
    return depth <= max_depth ? &walk->frames[depth] : NULL;
}

static __always_inline void append(struct walk *walk, struct frame frame) {
    struct frame *slot = frame_at(walk, walk->stack.depth);
    if (!slot)
        return;
    if (walk->stack.depth++ == max_depth) {
        frame = (struct frame){.kind = FRAME_MARKER, .cookie = MARKER_TRUNCATED};
        walk->phase = PHASE_DONE;
    }
    *slot = frame;
    if (dumping)
        *(struct place *)(slot + max_depth + 2) = (struct place){walk->sp, walk->fp};
}

static __always_inline void append_marker(struct walk *walk, enum marker marker) {
    walk->marked |= marker != MARKER_FROZEN;
    walk->step_marked = true;
    append(walk, (struct frame){.kind = FRAME_MARKER, .cookie = marker});
}

// The helpers that end a step return int, as BPF functions must.
static __noinline int fail(struct walk *walk, enum marker marker) {
    // Memory that is paged out does not show that a simulation went wrong. A pointer to unmapped memory does.
    bool on_stack = walk->stack.thread && walk->absent >= walk->sp && walk->absent < walk->stack_high;
    bool paged_out = walk->absent && (on_stack || walk->absent_code);
    if (!paged_out && walk->certain_depth && walk->certain_depth < walk->stack.depth)
        walk->stack.depth = walk->certain_depth;
    append_marker(walk, marker);
    walk->phase = PHASE_DONE;
    return 0;
}

static __always_inline bool in_code_cache(const struct jvm *jvm, address_t pc) {
    return pc - jvm->code_low < jvm->code_high - jvm->code_low;
}

static __always_inline bool in_interpreter(const struct jvm *jvm, address_t pc) {
    return pc - jvm->interpreter_begin < jvm->interpreter_end - jvm->interpreter_begin;
}

static __always_inline bool in_return_entry(const struct jvm *jvm, address_t pc) {
    return pc - jvm->returns_begin < jvm->returns_end - jvm->returns_begin;
}

// return_to moves to the caller.
static __always_inline void return_to(struct walk *walk, address_t pc, address_t sp, address_t fp,
                                      bool settled) {
    walk->pc = pc;
    walk->sp = sp;
    walk->fp = fp;
    walk->settled = settled;
    walk->interrupted = false;
    walk->after_leaf_call = !settled;
    walk->stub_r13 = 0;
}
