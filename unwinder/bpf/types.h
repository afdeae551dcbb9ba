// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the programs share with Go, which gets these types from bpf2go.
#pragma once

#include "kernel.h"

#define MAX_CODE_HEAPS 4
#define MAX_METHOD_ENTRIES 48
#define MAX_THREAD_VTABLES 12
#define MAX_MODULES 128
#define MAX_ARGUMENTS 8
#define MAX_PATH_STEPS 6
#define MAX_TEXT 256
#define MAX_THREAD_NAME 256
#define MAX_UNMOUNTED 1024
#define MAX_TRACER_STEPS 1024
#define MAX_HTTP_METHOD 32
#define MAX_ROUTE 256
#define MAX_UNMOUNTED_WAITS 64
#define MAX_WITNESSES 3
#define MAX_CONTENDED_LOCKS 8
#define MAX_WAIT_DETAIL 256

// A path computes a value: base + addend, then each step reads at the value so far plus its offset.

enum path_base : u8 { BASE_ZERO, BASE_REGISTER, BASE_THREAD, BASE_BEGIN };

enum path_read : u8 {
    READ_NOTHING,
    READ_1,
    READ_2,
    READ_4,
    READ_8,
    READ_REFERENCE,
    READ_ROOT,
    READ_KLASS,
    READ_ADDRESS
};

struct path {
    s64 addend;
    s32 offsets[MAX_PATH_STEPS];
    enum path_read reads[MAX_PATH_STEPS];
    enum path_base base;
    u8 reg;
};

// From here to struct layout, Go fills each field from the one of the same name in hotspot.Layout.

struct code_heap {
    address_t low, high, segment_map;
    u64 segment_shift;
};

// A field of a blob. With a size of 8 bytes it holds an address, and otherwise an offset from the blob.
struct relative {
    u16 offset, size;
};

struct blob_layout {
    u16 block_size, header_size, name, size, frame_size, frame_complete, compile_id, original_pc;
    struct relative code, deopt_handler, deopt_mh_handler;
};

struct method_layout {
    u64 symbol_identity_mask;
    u16 const_method, const_method_size, pool, flags, code_size, name_index, pool_size, pool_holder;
    u16 klass_name;
};

struct thread_layout {
    address_t vtables[MAX_THREAD_VTABLES];
    u16 slot, anchor, stack_base, stack_size, object, virtual_object, java_id, java_status, java_holder;
    bool object_is_handle;
};

struct chunk_layout {
    address_t klass;
    u16 of_carrier, of_virtual_thread, tail, outer, mounted, parent, size, sp, stack, bottom, arguments;
};

struct continuation_layout {
    address_t barrier, return_slot;
    struct chunk_layout chunks;
    u16 entry;
};

struct deoptimization_layout {
    u16 array, frame_count, elements, element_size, method, bci, caller, caller_size;
};

struct compression {
    address_t base;
    u32 shift;
    bool enabled;
};

struct object_format {
    struct compression oops, klasses;
    u32 mark_klass_shift;
    bool colored_low_bits;
};

struct z_layout {
    address_t bad_mask, offset_mask, young, old, young_good, old_good;
    u16 page_start, alignment, length, entries_at;
};

struct movement_layout {
    address_t active, collections;
    bool concurrent;
    struct z_layout z;
};

struct object_fields {
    u16 array_length, layout_helper;
};

struct thread_list_layout {
    address_t first, list;
    u32 in_native;
    u16 next, list_length, list_array, state, os_thread, tid;
};

struct layout {
    address_t call_stub_return, safepoint_counter;
    u16 call_wrapper_anchor;
    struct blob_layout blob;
    struct method_layout method;
    struct thread_layout thread;
    struct continuation_layout continuation;
    struct deoptimization_layout deoptimization;
    struct object_format objects;
    struct object_fields fields;
    struct movement_layout movement;
    struct thread_list_layout threads;
    struct code_heap heaps[MAX_CODE_HEAPS];
};

// This is filled from hotspot.EventLayout in the same way. The coder is 0 before JDK 9.
struct name_layout {
    address_t string_class;
    u16 thread_name, string_value, string_coder;
};

// These are filled from tracer.Layout in the same way.

enum tracer_op : u8 {
    OP_FAIL,
    OP_TRY,
    OP_KEEP,
    OP_BACK,
    OP_CALL,
    OP_RETURN,
    OP_IF_EQUAL,
    OP_IF_KEY,
    OP_ADVANCE,
    OP_UNKNOWN,
    OP_FIELD,
    OP_ROOT,
    OP_ELEMENT,
    OP_BUCKET,
    OP_INDEXED,
    OP_OPEN,
    OP_CLASS,
    OP_NUMBER,
    OP_KEY,
    OP_OBJECT_KEY,
    OP_SAME_HASH,
    OP_AT_LEAST,
    OP_HAS_BITS,
    OP_TRACE_HEX,
    OP_SPAN_HEX,
    OP_TRACE_HIGH,
    OP_TRACE_LOW,
    OP_SPAN,
    OP_SAMPLED,
    OP_FOUND,
    OP_NAMING,
    OP_REQUEST,
    OP_METHOD,
    OP_ROUTE
};

struct tracer_step {
    s64 value;
    u16 offset, next;
    enum tracer_op op;
};

struct tracer_program {
    struct tracer_step steps[MAX_TRACER_STEPS];
};

struct tracer {
    // The JVM has a program.
    bool enabled;
};

// Wide text is in UTF-16, and any other in Latin-1.
struct text_size {
    u16 bytes;
    bool wide, cut;
};

struct endpoint_name {
    struct text_size method_size __attribute__((aligned(8))), route_size;
    u8 method[MAX_HTTP_METHOD], route[MAX_ROUTE];
};

// These are distances from the interpreter's start. x86.MethodEntry shows the code.
struct method_entry {
    u32 begin, pop, push, end;
};

// A module is an executable mapping of a native file. Its table counts addresses from origin.
struct module {
    address_t start, end, origin;
    u32 id, table;
};

// thinning.h explains this.
struct thinning {
    nanoseconds_t window_start;
    u64 window_frames, interval;
    // run is the length of the current run of hits, and run_left how many remain. The hit that brings
    // run_left to run_pick is walked.
    s32 run, run_left, run_pick;
    u32 frames_per_window;
};

// These two are filled from locking.WaitLayout.

struct blocker_layout {
    u16 first_super, symbol_body, owner;
};

struct wait_layout {
    struct blocker_layout blocker;
    u16 entering_monitor, waiting_monitor, park_blocker, monitor_object, owner, stack_locker, lock_stack_top,
        lock_stack_base;
    bool monitor_is_handle, monitor_in_table, owner_is_id;
};

// unwinder.WaitKind explains these.
enum wait_kind : u8 {
    WAIT_NONE,
    WAIT_MONITOR,
    WAIT_LOCK,
    WAIT_OBJECT,
    WAIT_PARK,
    WAIT_SLEEP,
    WAIT_NATIVE_LOCK,
    WAIT_SOCKET,
    WAIT_SELECT,
    WAIT_FILE,
    WAIT_STOPPED,
    WAIT_OTHER,
    WAIT_CARRIER,
    WAIT_KINDS
};

// Each class of waits is sampled separately, so that a frequent one cannot crowd out another.
enum wait_class : u8 { OTHER_WAITS, MONITOR_WAITS, QUEUE_WAITS, WAIT_CLASSES };

// A contended ObjectMonitor, or a synchronizer and its class, with the pause_count at which it had this
// address.
struct contended_lock {
    address_t address, klass;
    u64 pauses;
    nanoseconds_t seen;
};

// unwinder.WaitOptions explains the first fields.
struct waits {
    bool enabled, native_frames, owners;
    // The JVM's condition variables have been seen to wait with FUTEX_WAIT_BITSET.
    bool uses_bitset;
    u32 epoch;
    // Waits shorter than short_below are sampled at once, at a period from finest to coarsest that
    // short_waits chooses. shortest is the lowest threshold, not counting that of monitors.
    nanoseconds_t short_below, finest, coarsest, shortest, thresholds[WAIT_KINDS];
    struct thinning short_waits;
    struct wait_layout layout;
    nanoseconds_t last_contention, last_long_contention, exact_second;
    u64 exact_frames;
    struct thinning thinning[WAIT_CLASSES];
    struct contended_lock contended[MAX_CONTENDED_LOCKS];
};

struct jvm {
    u32 id;
    // faults is how many pages Go has been asked to bring in during fault_window.
    u16 fault_window, faults;
    // Go has been sent requests that a pause held up, and has not been woken for them.
    bool has_held_requests;
    // These are for has_room.
    u32 crowded_counts, crowded_bytes;
    // loop_notice_period is the least time between two notices of an allocation loop.
    nanoseconds_t since, loop_notice_period;
    struct waits waits;
    address_t code_low, code_high;
    address_t interpreter_begin, interpreter_end, returns_begin, returns_end;
    struct layout layout;
    struct name_layout names;
    struct tracer tracer;
    struct path thread_status, dump_arguments[MAX_ARGUMENTS];
    struct method_entry entries[MAX_METHOD_ENTRIES];
    struct module modules[MAX_MODULES];
};

// An unwind table starts with one index entry for each TABLE_PAGE_SHIFT page of code. Its rows follow.

enum table_format { TABLE_PAGE_SHIFT = 9, NO_TABLE = 0xffff };

struct table_index {
    u32 first_row, last_row;
};

enum row_rule : u8 {
    RULE_NONE,
    RULE_FRAME_POINTER_SLOT,
    RULE_PLT,
    RULE_SIGNAL,
    RULE_OUTERMOST,
    // The low four bits are a register's number in x86 encoding order.
    RULE_REGISTER = 0x10,
};

struct table_row {
    u32 address;
    s16 cfa_words;
    enum row_rule rule;
    // The caller's rbp is this many words below the CFA, or unchanged if 0.
    u8 saved_fp_words;
};

enum frame_kind : u8 {
    FRAME_INTERPRETED, // a Method, its cookie, and a bci
    FRAME_COMPILED,    // a pc and a compile id
    FRAME_STUB,        // a pc, and a cookie of its blob
    FRAME_NATIVE,      // a pc and a module's id
    FRAME_KERNEL,      // a pc
    FRAME_CLASS,       // a Klass, and a cookie of its name
    FRAME_MARKER,      // the cookie is an enum marker
};

enum marker : u8 {
    MARKER_NONE,
    MARKER_TRUNCATED,
    MARKER_FROZEN,
    MARKER_UNSEEN_ALLOCATION,
    MARKER_UNREADABLE_STACK,
    MARKER_NO_CODE_BLOB,
    MARKER_INTERPRETER_FRAME,
    MARKER_UNKNOWN_INSTRUCTIONS,
    MARKER_BAD_RETURN_ADDRESS,
    MARKER_UNKNOWN_LIBRARY,
    MARKER_NATIVE_FRAME,
    MARKER_DEOPTIMIZING,
    MARKER_CONTINUATION,
    MARKER_UNREADABLE_MEMORY,
    MARKER_UNREADABLE_METHOD,
};

enum frame_format { UNKNOWN_BCI = 0xffff };

struct frame {
    address_t address;
    u32 cookie;
    u16 bci;
    enum frame_kind kind;
    // The address is the next instruction to run, and no return address.
    bool interrupted;
};

// A perf event's cookie has its purpose in the low two bits. The rest is a timer's period, or a watchpoint's
// site.
enum purpose : u8 {
    PURPOSE_CPU,
    PURPOSE_WALL,
    PURPOSE_DUMP,
    PURPOSE_ALLOC,
    PURPOSE_OFF_CPU,
    PURPOSE_EVENT,
    PURPOSE_EXCEPTIONS,
    PURPOSE_NATIVE
};

// These have the bytes of the ids, in order.
struct span_ids {
    u64 trace[2], span;
};

// Labels are all that a sample has besides its stack.
struct labels {
    s64 virtual_id;
    // This is a hash of the struct thread_identity, or 0 if that was not read.
    u64 identity;
    struct span_ids span;
    // This is a hash of the struct endpoint_name, or 0.
    u64 endpoint;
    // With a span, this is the object that has the request's name. Without, it is the class of an object that
    // may hold a span, and that the tracer's program does not know.
    address_t request;
    u32 jvm, tid, status;
    enum purpose purpose;
    bool sampled;
    // The allocation sample represents bytes that fitted a TLAB, rather than the object that did not.
    bool in_tlab;
    u8 unused;
};

// A stack's id is a hash of its JVM and its frames.
typedef u64 stack_id_t;

struct sample_key {
    stack_id_t stack;
    struct labels labels;
};

// sent.h explains these.
enum sent_format { SENT_SETS = 8192, SENT_WAYS = 4, SENT_JVM_STRIDE = 1021 };

struct sent_set {
    u64 ways[SENT_WAYS];
};

struct sample_total {
    // The count is in units of 1/COUNT_UNIT, since one walk can represent a fraction of an object.
    u64 count, value;
};

enum count_format { COUNT_UNIT = 1024 };

enum record_type : u32 {
    RECORD_STACK,
    RECORD_EVENT,
    RECORD_THREAD,
    RECORD_SAMPLE,
    RECORD_WAIT,
    RECORD_FAULT,
    RECORD_MANY_HITS,
    RECORD_PLACES,
    RECORD_PIECE,
    RECORD_REGISTERS,
    RECORD_CAPTURED_PAGE,
    RECORD_CAPTURED_WALK,
    // This one only wakes Go.
    RECORD_NUDGE
};

// A fault record is an address that the walker could not read. A record of many hits has no address.
struct fault {
    enum record_type type;
    u32 jvm;
    address_t address;
};

// This is what Thread.currentThread() gives. Only the start of a long name is here.
struct thread_identity {
    s64 java_id;
    // The size is that of the whole name, in bytes. A wide name is in UTF-16, and any other in Latin-1.
    u32 name_size, wide;
    u8 name[MAX_THREAD_NAME];
};

// A stack record is this header and its frames. A thread or sample record is the header alone, without the
// unused part of the name.
struct stack_header {
    enum record_type type;
    u32 depth;
    struct sample_key key;
    address_t thread, virtual_object;
    u8 comm[16];
    u64 java_thread;
    // This is set in a sample record.
    nanoseconds_t time;
    struct thread_identity identity;
};

// An event record is this header and a stack record.
struct event_header {
    enum record_type type;
    u32 site;
    nanoseconds_t begin, end;
    u64 begin_arguments[MAX_ARGUMENTS], arguments[MAX_ARGUMENTS];
    u32 text_length;
    // The event can wait until Go reads the ring anyway.
    u32 quiet;
    u8 text[MAX_TEXT];
};

// A socket's detail has either the address and port that it is connected to, or the port that accepted it.
struct peer {
    u8 address[16];
    u16 port, local_port;
};

// unwinder.Wait explains the fields. A file's detail is the names of its folders, innermost first.
struct wait_record {
    enum record_type type;
    u32 detail_length;
    struct sample_key key;
    nanoseconds_t end, whole, slept, queued, throttled, running, slept_weight, queued_weight;
    address_t lock, held[2];
    enum wait_kind kind;
    bool exact, timed_out, open, waking;
    // No GC pause got in the way of reading the thread's name and span.
    bool settled;
    u8 unused[2];
    u8 detail[MAX_WAIT_DETAIL];
};

// A pass writes this for each thread. unwinder.ThreadTimes explains the fields.
struct thread_times {
    nanoseconds_t idle, open, lost;
    u32 tid;
    bool no_room;
    u8 unused[3];
};

// places.h explains these.

enum piece_format { PIECE_SIZE = 1024 };

struct place {
    address_t sp, fp;
};

struct piece_header {
    enum record_type type;
    u32 tid;
    address_t address;
};

_Static_assert(sizeof(struct place) == sizeof(struct frame) &&
                   sizeof(struct piece_header) == sizeof(struct frame),
               "they share an array");

// unmounted.h explains these.

struct unmounted_thread {
    address_t object;
    s64 id;
};

struct unmounted_batch {
    u32 count, done;
    struct unmounted_thread threads[MAX_UNMOUNTED];
};

// unmounted_waits.h explains these, and vthread.Drawn and unwinder.UnmountedWait most of their fields.

struct witness {
    address_t address;
    u64 value;
};

struct unmounted_wait {
    struct unmounted_thread thread;
    struct witness witnesses[MAX_WITNESSES];
    nanoseconds_t slept, weight;
    // The lock is a monitor, or else a park blocker of that class.
    address_t lock, klass;
    u32 status, socket;
    enum wait_kind kind;
    // The program fills in the rest.
    bool lost, busy, sampled;
    stack_id_t stack;
};

struct unmounted_waits {
    nanoseconds_t moment;
    // This is the pause_count at which Go found the threads.
    u64 pauses;
    u32 count, done;
    struct unmounted_wait waits[MAX_UNMOUNTED_WAITS];
};

// capture.h explains these.

enum capture_format { PAGE_SIZE = 4096, BUFFER_SIZE = 512, MAX_CAPTURED_READS = 8192 };

struct captured_read {
    address_t address;
    u64 size;
};

struct captured_walk {
    enum record_type type;
    u32 read_count;
    u64 serial, reg[16];
    address_t pc, fs_base;
    struct captured_read reads[MAX_CAPTURED_READS];
};

struct captured_page {
    enum record_type type;
    u64 serial;
    address_t address;
    u8 bytes[PAGE_SIZE];
};

// The start of the next page follows, if that was captured too, so that any read is one copy.
struct replayed_page {
    u64 size;
    u8 bytes[PAGE_SIZE + BUFFER_SIZE];
};

enum site_role : u8 { ROLE_INSTANT, ROLE_BEGIN, ROLE_END };

enum site_condition : u8 { ALWAYS, IF_EQUAL, IF_UNEQUAL };

// unwinder.Allocation explains the fields.
struct allocation_site {
    u16 retired, tlab_start, tlab_end;
    u8 size_parameter, new_tlab_parameter;
};

// A site is one probed instruction. unwinder.Site explains the fields.
struct site {
    u64 hits, count, weight;
    nanoseconds_t duration, threshold, last_sent;
    struct thinning thinning;
    u64 condition_value;
    struct allocation_site allocation;
    u32 jvm, pair, attachments, probe;
    enum site_role role;
    enum purpose purpose;
    enum site_condition condition;
    u8 argument_count, ledger;
    bool keyed, emit, stack, text, quiet, deferred, in_requests, held_requests, frees;
    // Its paths need to know the thread.
    bool needs_thread;
    struct path condition_path, text_address, text_length, arguments[MAX_ARGUMENTS];
};

enum drop : u32 {
    DROP_RING_FULL,
    DROP_COUNTS_FULL,
    DROP_NO_SCRATCH,
    DROP_PENDING_FULL,
    DROP_HELD_REQUESTS_FULL,
    DROP_BLOCKS_FULL,
    DROP_EXACT_WAITS_FULL,
    DROP_KINDS
};
