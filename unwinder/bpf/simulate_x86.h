// SPDX-License-Identifier: MIT OR GPL-2.0-only
// HotSpot's metadata describes a frame only at its calls. Anywhere else (a prologue, an epilogue, a
// stub, an adapter), we read on from the pc and work out what the code is about to do to the stack,
// until it returns, jumps away, or shows that the frame is whole. Conditional jumps fall through,
// since every path through a piece of code leaves the stack in the same way.
#pragma once

#include "anchor.h"
#include "decode_x86.h"
#include "recall.h"

#define CODE_WINDOW 256
#define MAX_INSTRUCTION 15
#define POP_RDX 0x5a
#define POP_RBP 0x5d
#define SHORT_JUMP 0xeb

// Limits on the instructions to simulate. A stub must be followed to its end.
#define NMETHOD_BUDGET 48
#define EPILOGUE_BUDGET 8
#define BYTECODE_BUDGET 16
#define STUB_BUDGET 4096

static __noinline int begin_simulation(struct walk *walk, enum simulation_style style, address_t begin,
                                       address_t end) {
    struct simulation *s = &walk->simulation;
    if (walk->interrupted)
        __builtin_memcpy(s->reg, walk->reg, sizeof(s->reg));
    else
        __builtin_memset(s->reg, 0, sizeof(s->reg));
    if (!walk->interrupted)
        s->reg[R13] = walk->stub_r13;
    __builtin_memset(s->shadow_address, 0, sizeof(s->shadow_address));
    s->reg[RSP] = s->highest_sp = walk->sp;
    s->reg[RBP] = walk->fp;
    s->pc = walk->pc;
    s->begin = begin;
    s->end = end;
    s->style = style;
    s->budget = style == IN_NMETHOD ? NMETHOD_BUDGET : style == IN_BYTECODE ? BYTECODE_BUDGET : STUB_BUDGET;
    s->window = s->window_size = s->popped = s->branch_pc = s->passed_call = s->stored = 0;
    s->in_prologue = walk->pc < walk->blob.frame_complete;
    s->unknown_prologue = walk->blob.unknown_prologue;
    if (walk->phase != PHASE_DONE)
        walk->phase = PHASE_SIMULATING;
    return 0;
}

// Simulated stores go to a shadow of the stack, which loads try first.
static __always_inline void shadow_store(struct simulation *s, address_t address, u64 value) {
    u64 slot = (address / WORD) % SHADOW_SLOTS;
    s->shadow_address[slot] = address;
    s->shadow_value[slot] = value;
    s->stored = true;
}

static __noinline u64 shadow_load(struct walker *walker, address_t address) {
    struct simulation *s = &walker->walk->simulation;
    u64 slot = (address / WORD) % SHADOW_SLOTS;
    return s->shadow_address[slot] == address ? s->shadow_value[slot] : read_word(walker, address);
}

static __always_inline bool is_near_stack(const struct walk *walk, address_t address) {
    return address >= walk->sp - PAGE_SIZE && address < walk->stack_high;
}

// Generated code is also returned to where nothing called: at handlers, and in the interpreter.
static __noinline bool is_return_address(struct walker *walker, address_t pc) {
    return in_code_cache(walker->jvm, pc) || follows_call(read_word(walker, pc - WORD));
}

enum outcome {
    GO_ON,
    // The frame is complete, as HotSpot's metadata describes it.
    FRAME_IS_WHOLE,
    RETURNS,
    JUMPS_AWAY,
    JUMPS_TO_REGISTER,
    JUMPS_THROUGH_MEMORY,
    LOST,
};

// take_branch leaves a loop or a dead end by taking a conditional jump that was skipped earlier.
static __always_inline bool take_branch(struct simulation *s) {
    if (s->branch_pc < s->pc)
        return false;
    s->pc = s->branch_pc;
    s->reg[RSP] = s->branch_sp;
    s->reg[RBP] = s->branch_fp;
    s->branch_pc = 0;
    return true;
}

// A call is assumed to return. The deoptimiser's does not, in effect, but its frame is complete by then.
static __always_inline enum outcome simulate_call(struct simulation *s) {
    s->passed_call = true;
    s->reg[RAX] = 0;
    if (s->style != IN_DEOPTIMIZER)
        return GO_ON;
    s->highest_sp = s->reg[RSP];
    return FRAME_IS_WHOLE;
}

// simulate_control is global, like the decoder, as it reads no memory of the JVM.
__noinline int simulate_control(struct simulation *s) {
    if (!s)
        return LOST;
    const struct instruction *in = &s->instruction;
    address_t target = s->pc + in->immediate;
    bool inside = target >= s->begin && target < s->end;
    switch (in->opcode) {
    case 0x70 ... 0x7f: // jcc
        if (inside && target > s->branch_pc) {
            s->branch_pc = target;
            s->branch_sp = s->reg[RSP];
            s->branch_fp = s->reg[RBP];
        }
        return GO_ON;
    case 0xe9: // jmp
    case 0xeb:
        // A jump away is mostly the path for a pending exception, which need not take the frame down.
        if (!inside)
            return (s->style == IN_STUB || s->passed_call) && take_branch(s) ? GO_ON : JUMPS_AWAY;
        // A compiled method's loops must be left too: C2's indexOf runs them between pushes and a "pop rsp".
        if (target >= s->pc || !take_branch(s))
            s->pc = target;
        return GO_ON;
    case 0xe8: // call, where a call of the next instruction is a way to push the pc
        if (in->immediate == 0)
            shadow_store(s, s->reg[RSP] -= WORD, s->pc);
        return simulate_call(s);
    case 0xc3: // ret
        return RETURNS;
    case 0xcc: // int3 and hlt follow calls that do not return
    case 0xf4:
        return s->style != IN_NMETHOD && take_branch(s) ? GO_ON : LOST;
    case 0xff:
        if ((in->reg & 7) == 4) // jmp r/m
            return in->direct ? JUMPS_TO_REGISTER : JUMPS_THROUGH_MEMORY;
        if ((in->reg & 7) == 2) // call r/m
            return simulate_call(s);
        if ((in->reg & 7) == 6) // push r/m
            shadow_store(s, s->reg[RSP] -= WORD, 0);
        return GO_ON;
    }
    return GO_ON;
}

// simulate_arithmetic follows add, sub and and with a constant. In an nmethod of N bytes of frame:
//
//   prologue   push rbp; sub rsp, N-16     or     sub rsp, N-8; mov [rsp+N-16], rbp
//   epilogue   add rsp, N-16; pop rbp; (a safepoint poll); ret
//
// Graal has the second prologue, and this epilogue. It leaves rbp alone in a method without safepoints.
//
//   epilogue   mov rbp, [rsp+N-16]; add rsp, N-8; (a safepoint poll); ret
__noinline int simulate_arithmetic(struct simulation *s, u32 frame_size) {
    if (!s)
        return LOST;
    const struct instruction *in = &s->instruction;
    u64 *operand = &s->reg[in->rm % REGISTERS];
    bool own_frame = s->style == IN_NMETHOD && in->rm == RSP;
    s64 rest = frame_size - in->immediate;
    switch (in->reg & 7) {
    case 0:
        // The decoder has left the bytes that follow in low.
        if (own_frame && rest == 2 * WORD && (u8)in->low == POP_RBP) {
            s->highest_sp = *operand;
            return FRAME_IS_WHOLE;
        }
        if (own_frame && rest == WORD)
            s->budget += EPILOGUE_BUDGET;
        *operand += in->immediate;
        break;
    case 4:
        *operand &= in->immediate;
        break;
    case 5:
        *operand -= in->immediate;
        if (own_frame &&
            (rest == WORD ? s->in_prologue | s->unknown_prologue : s->in_prologue && rest == 2 * WORD)) {
            s->highest_sp = *operand;
            s->budget = 1;
        }
    }
    return GO_ON;
}

static __always_inline u64 simulate_pop(struct walker *walker) {
    struct simulation *s = &walker->walk->simulation;
    u64 value = shadow_load(walker, s->reg[RSP]);
    if (in_code_cache(walker->jvm, value)) {
        s->popped = value;
        s->popped_from = s->reg[RSP];
    }
    s->reg[RSP] += WORD;
    return value;
}

static __noinline enum outcome simulate_instruction(struct walker *walker) {
    struct walk *walk = walker->walk;
    struct simulation *s = &walk->simulation;
    const struct instruction *in = &s->instruction;
    u64 *reg = &s->reg[in->reg % REGISTERS], *rm = &s->reg[in->rm % REGISTERS];
    address_t address = *rm + in->displacement;
    // A compiled method's spills are many, and say nothing about its frame.
    bool on_stack =
        in->based && (in->rm == RSP || in->rm == RBP) && (s->style != IN_NMETHOD || in->reg == RBP);
    switch (in->opcode) {
    case 0x50 ... 0x57: // push
    case 0x68:
    case 0x6a:
    case 0x9c:
        shadow_store(s, s->reg[RSP] - WORD, in->opcode < 0x58 ? *reg : 0);
        s->reg[RSP] -= WORD;
        // C1 has a second prologue for OSR, in the middle of the method.
        s->in_prologue |= in->opcode == 0x55 && in->reg == RBP;
        return GO_ON;
    case 0xc9: // leave
        if (s->style == IN_NMETHOD || s->style == IN_BYTECODE) {
            s->highest_sp = s->reg[RBP] + 2 * WORD - walk->blob.frame_size;
            return FRAME_IS_WHOLE;
        }
        s->reg[RSP] = s->reg[RBP];
        reg = &s->reg[RBP];
        // fall through
    case 0x58 ... 0x5f: // pop
        *reg = simulate_pop(walker);
        return GO_ON;
    case 0x8f:
    case 0x9d:
        s->reg[RSP] += WORD;
        return GO_ON;
    case 0x81:
    case 0x83:
        return in->wide && in->direct ? simulate_arithmetic(s, walk->blob.frame_size) : GO_ON;
    case 0x89: // mov r/m, reg
        if (in->wide && in->direct)
            *rm = *reg;
        else if (in->wide && on_stack && *reg) // 0 is a value that we do not know, such as a call's result
            shadow_store(s, address, *reg);
        return GO_ON;
    case 0x8b: // mov reg, r/m
        if (in->wide && in->direct)
            *reg = *rm;
        else if (in->wide && in->based && in->reg == RSP)
            *reg = shadow_load(walker, address);
        else if (in->wide && on_stack) // rbp may hold anything
            *reg = is_near_stack(walk, address) ? shadow_load(walker, address) : 0;
        return GO_ON;
    case 0x8d: // lea
        if (in->wide && in->based)
            *reg = address;
        return GO_ON;
    default:
        return simulate_control(s);
    }
}

static __noinline bool fetch(struct walker *walker) {
    struct walk *walk = walker->walk;
    struct simulation *s = &walk->simulation;
    if (s->pc < s->window || s->pc + MAX_INSTRUCTION > s->window + s->window_size) {
        s->window = s->pc;
        s->window_size = CODE_WINDOW;
        // The next page may not be mapped.
        if (!read_buffer(walker, CODE_WINDOW, s->pc)) {
            walk->absent = 0;
            s->window_size = PAGE_SIZE - s->pc % PAGE_SIZE;
            if (!read_buffer(walker, s->window_size < CODE_WINDOW ? s->window_size : 1, s->pc))
                return false;
        }
    }
    s->instruction.low = buffer_word(walk, s->pc - s->window);
    s->instruction.high = buffer_word(walk, s->pc - s->window + WORD);
    bool decoded = decode(&s->instruction);
    if (s->pc + s->instruction.length > s->window + s->window_size) {
        walk->absent = s->window + s->window_size;
        return false;
    }
    if (decoded)
        s->pc += s->instruction.length;
    return decoded;
}

// The sp of these frames may be anywhere near their callee's, and is not needed.
static __always_inline bool found_by_fp(const struct jvm *jvm, address_t pc) {
    return in_interpreter(jvm, pc) || pc == jvm->layout.call_stub_return;
}

// A caller is what a simulation found.
struct caller {
    address_t pc, sp, fp;
};

static __always_inline void leave_nmethod(struct walker *walker, enum outcome outcome,
                                          struct caller *caller) {
    struct walk *walk = walker->walk;
    struct simulation *s = &walk->simulation;
    // A jump away after a call is other code, which follows a call that does not return.
    // The exception handler, which comes just before the deopt handler, jumps away with the frame whole.
    if (outcome == RETURNS ||
        (outcome == JUMPS_AWAY && !s->passed_call && s->pc != walk->blob.deopt_handler)) {
        // A call to an interpreted method goes through "mov rbx, method; jmp c2i" at the end of its caller.
        if (outcome == JUMPS_AWAY && !s->in_prologue && caller->pc - s->begin < s->end - s->begin)
            walk->stack.depth--;
        return;
    }
    // While the VM patches a method's entry, that is a jump to itself, and there is no frame yet.
    if (s->instruction.opcode == SHORT_JUMP && s->instruction.immediate == -2 &&
        s->pc < walk->blob.frame_complete)
        return;
    if (s->highest_sp == walk->sp && !s->stored && !s->in_prologue && !s->unknown_prologue && !walk->absent)
        note_whole(walker);
    caller->sp = s->highest_sp + walk->blob.frame_size;
    caller->pc = shadow_load(walker, caller->sp - WORD);
    caller->fp = shadow_load(walker, caller->sp - 2 * WORD);
    // Graal may not have saved rbp, which then still points to the caller's frame. Elsewhere the saved one
    // comes first: a thaw corrects only that.
    address_t older_frames = walk->stack_high - caller->sp;
    if (found_by_fp(walker->jvm, caller->pc) && walk->fp - caller->sp < older_frames &&
        (s->unknown_prologue || caller->fp - caller->sp >= older_frames))
        caller->fp = walk->fp;
}

// The interpreter leaves a method by a jump:
//
//   leave; pop r13; mov rsp, rbx; jmp r13     a return
//   leave; pop rdi; mov rsp, r11; jmp rdi     a return from a native method
//   pop rax; mov rsp, r13; jmp rax            a return from an intrinsic
//   ...; pop rdx; pop rax; jmp rbx            an exception, with the return address in rdx
static __always_inline bool leaves_interpreter(struct simulation *s, enum outcome outcome,
                                               struct caller *caller) {
    u8 target = s->instruction.rm % REGISTERS;
    if (outcome != JUMPS_TO_REGISTER || (target == RAX && s->style == IN_BYTECODE))
        return false;
    caller->pc = s->reg[target == RBX ? RDX : target];
    caller->sp = s->reg[RSP];
    return true;
}

// A stub's jump is a tail call, unless it goes to an exception handler:
//
//   pop rdx; jmp rbx (or r8)     the return address is in rdx
//   pop rdx; jmp r10             the same in C2's rethrow stub, but a far jump uses r10 too
//   pop rcx; jmp rcx             C1 has put the handler in the return address's place
static __always_inline void leave_by_jump(struct walker *walker, enum outcome outcome,
                                          struct caller *caller) {
    struct simulation *s = &walker->walk->simulation;
    u8 target = s->instruction.rm;
    if (s->popped && s->popped_from < s->reg[RSP])
        caller->pc = s->popped;
    else if (outcome == JUMPS_TO_REGISTER && in_code_cache(walker->jvm, s->pc) &&
             (target == RBX || target == R8 || target == RCX ||
              (target == R10 && read_u8(walker, s->pc - s->instruction.length - 1) == POP_RDX)))
        caller->pc = s->reg[target == RCX ? RCX : RDX];
    else
        return;
    caller->sp = s->reg[RSP];
}

static __noinline int end_simulation(struct walker *walker, enum outcome outcome) {
    struct walk *walk = walker->walk;
    struct simulation *s = &walk->simulation;
    struct caller caller = {shadow_load(walker, s->reg[RSP]), s->reg[RSP] + WORD, s->reg[RBP]};
    bool lost = outcome == LOST;
    walk->phase = PHASE_FRAMES;
    if (s->style == IN_NMETHOD || s->style == IN_DEOPTIMIZER) {
        leave_nmethod(walker, outcome, &caller);
        lost = false;
    } else if (s->style == IN_BYTECODE) {
        if (!leaves_interpreter(s, outcome, &caller)) {
            walk->settled = true;
            return 0;
        }
    } else if (s->style == IN_INTRINSIC_ENTRY) {
        lost = !leaves_interpreter(s, outcome, &caller);
    } else if (s->style == IN_ADAPTER) {
        // Adapters move the return address, and keep the caller's sp in r13 as the interpreter expects.
        // One that jumps away early, on an inline cache miss, has done neither.
        if (outcome != JUMPS_AWAY && in_code_cache(walker->jvm, caller.pc) &&
            !found_by_fp(walker->jvm, caller.pc))
            caller.sp = s->reg[R13];
    } else if (outcome != RETURNS && !lost) {
        leave_by_jump(walker, outcome, &caller);
    }
    bool backwards = caller.sp < walk->sp && !found_by_fp(walker->jvm, caller.pc);
    if (lost || backwards || caller.sp > walk->stack_high || !is_return_address(walker, caller.pc))
        return lose_native_frames(walker, lost ? MARKER_UNKNOWN_INSTRUCTIONS : MARKER_BAD_RETURN_ADDRESS);
    if (!walk->certain_depth)
        walk->certain_depth = walk->stack.depth;
    // The caller of a stub may have pushed arguments or saved registers.
    return_to(walk, caller.pc, caller.sp, caller.fp, s->style != IN_STUB);
    walk->stub_r13 = s->reg[R13];
    return 0;
}

static __noinline int simulation_step(struct walker *walker) {
    struct simulation *s = &walker->walk->simulation;
    enum outcome outcome = LOST;
    if (s->budget && fetch(walker)) {
        s->budget--;
        outcome = s->instruction.basic ? simulate_instruction(walker) : GO_ON;
    } else {
        walker->walk->absent_code = true;
    }
    if (outcome != GO_ON)
        return end_simulation(walker, outcome);
    if (s->reg[RSP] > s->highest_sp)
        s->highest_sp = s->reg[RSP];
    return 0;
}
