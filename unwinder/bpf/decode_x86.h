// SPDX-License-Identifier: MIT OR GPL-2.0-only
// An x86_64 instruction decoder: the length of any instruction, and the operands of the plain ones.
#pragma once

#include "state.h"

enum operands { MODRM = 1, IMM8 = 2, IMM16 = 4, IMM32 = 8, INVALID = 16, PREFIX = 32 };

// clang-format off
#define ARITHMETIC(base) [base ... base + 3] = MODRM, [base + 4] = IMM8, [base + 5] = IMM32

static const u8 one_byte_operands[256] = {
    ARITHMETIC(0x00), ARITHMETIC(0x08), ARITHMETIC(0x10), ARITHMETIC(0x18),
    ARITHMETIC(0x20), ARITHMETIC(0x28), ARITHMETIC(0x30), ARITHMETIC(0x38),
    [0x06 ... 0x07] = INVALID, [0x0e] = INVALID, [0x16 ... 0x17] = INVALID, [0x1e ... 0x1f] = INVALID,
    [0x26] = PREFIX, [0x2e] = PREFIX, [0x36] = PREFIX, [0x3e] = PREFIX, [0x64 ... 0x67] = PREFIX,
    [0xf0] = PREFIX, [0xf2 ... 0xf3] = PREFIX,
    [0x40 ... 0x4f] = INVALID, [0x60 ... 0x61] = INVALID, [0x63] = MODRM,
    [0x68] = IMM32, [0x69] = MODRM | IMM32, [0x6a] = IMM8, [0x6b] = MODRM | IMM8, [0x70 ... 0x7f] = IMM8,
    [0x80] = MODRM | IMM8, [0x81] = MODRM | IMM32, [0x82] = INVALID, [0x83] = MODRM | IMM8,
    [0x84 ... 0x8f] = MODRM, [0xa8] = IMM8, [0xa9] = IMM32, [0xb0 ... 0xb7] = IMM8, [0xb8 ... 0xbf] = IMM32,
    [0xc0 ... 0xc1] = MODRM | IMM8, [0xc2] = IMM16, [0xc6] = MODRM | IMM8, [0xc7] = MODRM | IMM32,
    [0xc8] = INVALID, [0xcd] = IMM8, [0xd0 ... 0xd3] = MODRM, [0xd4 ... 0xd6] = INVALID,
    [0xd8 ... 0xdf] = MODRM, [0xe0 ... 0xe7] = IMM8, [0xe8 ... 0xe9] = IMM32, [0xeb] = IMM8,
    [0xf6 ... 0xf7] = MODRM, [0xfe ... 0xff] = MODRM,
};

static const u8 two_byte_operands[256] = {
    [0x00 ... 0x03] = MODRM, [0x0b] = INVALID, [0x0d] = MODRM, [0x10 ... 0x2f] = MODRM,
    [0x40 ... 0x6f] = MODRM, [0x70 ... 0x73] = MODRM | IMM8, [0x74 ... 0x76] = MODRM, [0x78 ... 0x7f] = MODRM,
    [0x80 ... 0x8f] = IMM32, [0x90 ... 0x9f] = MODRM, [0xa3] = MODRM, [0xa4] = MODRM | IMM8, [0xa5] = MODRM,
    [0xab] = MODRM, [0xac] = MODRM | IMM8, [0xad ... 0xb9] = MODRM, [0xba] = MODRM | IMM8,
    [0xbb ... 0xc1] = MODRM, [0xc2] = MODRM | IMM8, [0xc3] = MODRM, [0xc4 ... 0xc6] = MODRM | IMM8,
    [0xc7] = MODRM, [0xd0 ... 0xff] = MODRM,
};
// clang-format on

// take consumes 1 to 7 bytes, and returns them with whatever follows.
static __always_inline u64 take(struct instruction *in, u32 size) {
    u64 bytes = in->low;
    in->low = (bytes >> (8 * size)) | (in->high << (64 - 8 * size));
    in->high >>= 8 * size;
    in->length += size;
    return bytes;
}

// decode_address is global so that the verifier checks it once, and not for each path that leads to it.
__noinline int decode_address(struct instruction *in, u32 rex) {
    if (!in)
        return 0;
    u8 modrm = take(in, 1), mod = modrm >> 6, base = modrm & 7;
    in->reg = ((modrm >> 3) & 7) | ((rex & 4) << 1);
    in->direct = mod == 3;
    in->based = mod != 3;
    if (mod != 3 && base == RSP) {
        u8 sib = take(in, 1);
        base = sib & 7;
        in->based = (((sib >> 3) & 7) | ((rex & 2) << 2)) == RSP;
    }
    in->rm = base | ((rex & 1) << 3);
    if (mod == 1) {
        in->displacement = (s8)take(in, 1);
    } else if (mod == 2) {
        in->displacement = (s32)take(in, 4);
    } else if (mod == 0 && base == RBP) {
        in->based = false;
        take(in, 4);
    }
    return 0;
}

// decode_opcode consumes an opcode with its escape, VEX or EVEX bytes, and returns its operands.
__noinline int decode_opcode(struct instruction *in) {
    if (!in)
        return INVALID;
    u8 first = take(in, 1), map = 1;
    in->opcode = first;
    in->basic = false;
    if (first == 0xc5) {
        take(in, 1);
    } else if (first == 0xc4) {
        map = take(in, 2) & 0x1f;
    } else if (first == 0x62) {
        map = take(in, 3) & 7;
    } else if (first != 0x0f) {
        in->basic = true;
        return one_byte_operands[first];
    } else if ((in->low & 0xfd) == 0x38) {
        map = 2 + ((take(in, 1) >> 1) & 1);
    }
    u8 opcode = take(in, 1);
    // APX has its push2 and pop2 in map 4. What is not known may move rsp, as those do.
    if (map == 0 || map == 4 || map > 6)
        return INVALID;
    if (map != 1)
        return map == 3 ? MODRM | IMM8 : MODRM;
    if (first == 0x0f && (opcode & 0xf0) == 0x80) {
        in->basic = true;
        in->opcode = opcode - 0x10;
    }
    return two_byte_operands[opcode];
}

// decode returns false for bytes that are no instruction.
__noinline int decode(struct instruction *in) {
    if (!in)
        return false;
    u8 rex = 0;
    bool short_operand = false;
    in->length = in->displacement = in->immediate = in->direct = in->based = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        u8 byte = in->low;
        if (one_byte_operands[byte] != PREFIX)
            break;
        short_operand |= byte == 0x66;
        take(in, 1);
    }
    if ((in->low & 0xf0) == 0x40)
        rex = take(in, 1);
    in->wide = rex & 8;
    u8 operands = decode_opcode(in);
    if (operands & (INVALID | PREFIX))
        return false;
    in->reg = (in->opcode & 7) | ((rex & 1) << 3);
    if (operands & MODRM)
        decode_address(in, rex);

    u8 opcode = in->basic ? in->opcode : 0;
    if ((opcode & 0xfe) == 0xf6 && (in->reg & 7) < 2)
        operands |= opcode & 1 ? IMM32 : IMM8;
    if ((opcode & 0xfc) == 0xa0 || ((opcode & 0xf8) == 0xb8 && in->wide)) {
        in->length += 8;
    } else if (operands & IMM8) {
        in->immediate = (s8)take(in, 1);
    } else if ((operands & IMM16) || ((operands & IMM32) && short_operand && !in->wide)) {
        in->immediate = (s16)take(in, 2);
    } else if (operands & IMM32) {
        in->immediate = (s32)take(in, 4);
    }
    return true;
}

// follows_call reports whether eight bytes of code end with a call.
__noinline int follows_call(u64 code) {
#define BEFORE(n) ((u8)(code >> (64 - 8 * (n))))
#define INDIRECT(n, modrm) (BEFORE(n) == 0xff && (BEFORE((n) - 1) & 0xf8) == (modrm))
    return BEFORE(5) == 0xe8 || INDIRECT(2, 0xd0) || INDIRECT(2, 0x10) || INDIRECT(3, 0x10) ||
           INDIRECT(3, 0x50) || INDIRECT(4, 0x50) || INDIRECT(6, 0x10) || INDIRECT(6, 0x90) ||
           INDIRECT(7, 0x90);
#undef INDIRECT
#undef BEFORE
}
