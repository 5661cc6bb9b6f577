/* The few encodings of x86-64 and AVX2 that the compiler needs. */
#ifndef EMULATOR_ENGINE_EXECUTE_X86_64_ASSEMBLER_H
#define EMULATOR_ENGINE_EXECUTE_X86_64_ASSEMBLER_H

#include <string.h>

#include "emulator/engine/execute/machine.h"

enum general_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RBP = 5,
    RSI,
    RDI,
    R13 = 13,
    R14,
    R15,
    /* What compiled code keeps in those that calls preserve. */
    WARP = RBX,
    TURN = RBP,
    INSTRUCTION = R13,
    REGISTERS = R14,
    CONSTANTS = R15,
};

/* Without bytes, it only measures. */
struct assembler {
    unsigned char *bytes;
    size_t size;
};

/* A register, or the memory at a distance from one. */
struct x86_operand {
    unsigned number;
    bool is_memory;
    int32_t distance;
};

static inline struct x86_operand in_register(unsigned number)
{
    return (struct x86_operand){number, false, 0};
}

static inline struct x86_operand in_memory(enum general_register base, ptrdiff_t distance)
{
    return (struct x86_operand){base, true, (int32_t)distance};
}

#define OF_WARP(field) in_memory(WARP, offsetof(struct warp, field))

static inline struct x86_operand slot_part(slot place, unsigned offset)
{
    return in_memory(place < 0 ? CONSTANTS : REGISTERS, place + (ptrdiff_t)offset);
}

/* The low bytes of a value. */
static inline void put(struct assembler *code, uint64_t value, size_t count)
{
    if (code->bytes)
        memcpy(code->bytes + code->size, &value, count);
    code->size += count;
}

static inline void put_operands(struct assembler *code, unsigned first, struct x86_operand second)
{
    bool is_near = second.distance == (int8_t)second.distance;
    unsigned form = !second.is_memory ? 3 : is_near ? 1 : 2;
    put(code, form << 6 | (first & 7) << 3 | (second.number & 7), 1);
    put(code, second.distance, !second.is_memory ? 0 : is_near ? 1 : 4);
}

/* An opcode, with WIDE for 64 bits. Some keep a part of themselves in place of the first operand.
 */
enum scalar_opcode {
    WIDE = 0x100,
    X86_ADD_INTO = 0x01,
    X86_OR = 0x0b,
    X86_AND = 0x23,
    X86_XOR_INTO = 0x31,
    X86_XOR = 0x33,
    X86_COMPARE = 0x3b,
    X86_MULTIPLY = 0x69, /* and then four bytes */
    X86_BYTE_WITH_BYTE = 0x80,
    X86_WITH_WORD = 0x81, /* PART_ADD, and then four bytes */
    X86_WITH_BYTE = 0x83, /* PART_ADD, PART_XOR or PART_COMPARE, and then a signed byte */
    X86_TEST = 0x85,
    X86_STORE = 0x89,
    X86_LOAD = 0x8b,
    X86_ADDRESS = 0x8d,
    X86_SHIFT = 0xc1, /* PART_LEFT, and then a count */
    X86_INDIRECT = 0xff,
    PART_ADD = 0,
    PART_CALL = 2,
    PART_JUMP = 4,
    PART_LEFT = 4,
    PART_XOR = 6,
    PART_COMPARE = 7,
};

static inline void put_scalar(struct assembler *code, unsigned opcode, unsigned first,
                              struct x86_operand second)
{
    put(code, 0x40 | (opcode & WIDE ? 8 : 0) | first >> 3 << 2 | second.number >> 3, 1);
    put(code, opcode, 1);
    put_operands(code, first, second);
}

static inline void put_constant(struct assembler *code, enum general_register number,
                                uintptr_t value)
{
    put(code, 0x48 | number >> 3, 1);
    put(code, 0xb8 | (number & 7), 1);
    put(code, value, 8);
}

static inline void put_comparison(struct assembler *code, unsigned width,
                                  struct x86_operand operand, int8_t value)
{
    put_scalar(code, width | X86_WITH_BYTE, PART_COMPARE, operand);
    put(code, value, 1);
}

static inline void put_byte_test(struct assembler *code, struct x86_operand operand)
{
    put_scalar(code, X86_BYTE_WITH_BYTE, PART_COMPARE, operand);
    put(code, 0, 1);
}

static inline void put_addition(struct assembler *code, unsigned width, struct x86_operand operand,
                                int64_t value)
{
    bool is_small = value == (int8_t)value;
    put_scalar(code, width | (is_small ? X86_WITH_BYTE : X86_WITH_WORD), PART_ADD, operand);
    put(code, value, is_small ? 1 : 4);
}

/* An opcode of AVX2 on 256 bits is its last byte, and these. */
enum {
    PREFIX_66 = 1 << 8,
    PREFIX_F3 = 2 << 8,
    MAP_0F = 1 << 16,
    MAP_38 = 2 << 16 | PREFIX_66,
    MAP_3A = 3 << 16 | PREFIX_66,
    PACKED = MAP_0F | PREFIX_66,
    VEX_W = 1 << 15,
};

/* `middle` is 0 for an instruction that has only two operands. */
static inline void put_vector(struct assembler *code, uint32_t opcode, unsigned first,
                              unsigned middle, struct x86_operand last)
{
    put(code, 0xc4, 1);
    put(code, (~first >> 3 & 1) << 7 | 1 << 6 | (~last.number >> 3 & 1) << 5 | opcode >> 16, 1);
    put(code, (opcode >> 8 & 0x83) | (~middle & 15) << 3 | 4, 1);
    put(code, opcode, 1);
    put_operands(code, first, last);
}

enum condition {
    ALWAYS,
    IF_NOT_BELOW = 0x83,
    IF_EQUAL = 0x84,
    IF_UNEQUAL = 0x85,
};

/* Returns where it ends, for land_here(). */
static inline size_t put_jump(struct assembler *code, enum condition condition, size_t target)
{
    put(code, condition ? condition << 8 | 0x0f : 0xe9, condition ? 2 : 1);
    put(code, target - (code->size + 4), 4);
    return code->size;
}

static inline void land_here(struct assembler *code, size_t jump)
{
    put(&(struct assembler){code->bytes, jump - 4}, code->size - jump, 4);
}

/* arithmetic.c. Its tables come first in the code. */
void put_tables(struct assembler *code);
bool can_compile_arithmetic(void);
/* Computes an instruction that has a `simple` operation. Returns 0, or else the jump that is taken,
 * with nothing written, if a result is not finite. */
size_t put_arithmetic(struct assembler *code, const struct function *function,
                      const struct instruction *instruction);

/* Offsets in the code, which the first pass finds for the second. */
struct basic_block_labels {
    size_t counted_entry; /* counts the run, and goes on at the start */
    size_t start;
    size_t general_end; /* runs the branch or jump, if there is one, and warp_go_on() */
};

/* transitions.c. The second is for a basic block that ends in a branch, a jump or nothing. */
void put_counted_entry(struct assembler *code, const struct basic_block *bb);
void put_transition(struct assembler *code, const struct basic_block *bb,
                    const struct basic_block_labels *labels);

#endif
