/* Simple operations in AVX2. A result is computed into the first four or eight vector registers, a
 * slice of the warp in each, and is then stored. */
#include "emulator/engine/execute/x86_64/assembler.h"

enum {
    VECTOR_BYTES = 32,
    SLICES = WARP_SIZE * 4 / VECTOR_BYTES, /* of a 32-bit value */
    SPARE = 8,
    MASK,
    LANE_BITS,
};

enum {
    LOAD = MAP_0F | PREFIX_F3 | 0x6f,
    STORE = MAP_0F | PREFIX_F3 | 0x7f,
    ADD_32 = PACKED | 0xfe,
    EQUAL_32 = PACKED | 0x76,
    MULTIPLY_32 = MAP_38 | 0x40,
    SHIFT_LEFT = MAP_38 | 0x47,
    WIDEN_UNSIGNED = MAP_38 | 0x35,
    ADD_FLOATS = MAP_0F | 0x58,
    SUBTRACT_FLOATS = MAP_0F | 0x5c,
    COMPARE_FLOATS = MAP_0F | 0xc2,
    SIGNS = MAP_0F | 0x50,
    BROADCAST = MAP_38 | 0x58,
    TEST = MAP_38 | 0x17,
    BLEND = MAP_3A | 0x4a,
};

enum recipe_kind {
    BINARY,
    UNARY,    /* the opcode loads, and may widen */
    WIDENING, /* a binary one on widened inputs */
    MULTIPLY_ADD,
    FLOAT,
    FUSED,
    SELECTION,
    COMPARISON,
    PREDICATES,
};

/* Comparisons of floats take this byte. */
enum relation {
    QUIET_EQUAL = 0x00,
    QUIET_LESS = 0x11,
    QUIET_AT_MOST = 0x12,
};

struct recipe {
    enum recipe_kind kind;
    uint32_t opcode;
    bool is_wide;
    uint8_t relation;
};

/* Variable shifts treat a count beyond the width as PTX does. */
static const struct recipe recipes[SIMPLE_COUNT] = {
    [SIMPLE_COPY_32] = {UNARY, .opcode = LOAD},
    [SIMPLE_COPY_64] = {UNARY, .opcode = LOAD, .is_wide = true},
    [SIMPLE_WIDEN_U32] = {UNARY, .opcode = WIDEN_UNSIGNED, .is_wide = true},
    [SIMPLE_WIDEN_S32] = {UNARY, .opcode = MAP_38 | 0x25, .is_wide = true},
    [SIMPLE_ADD_32] = {BINARY, .opcode = ADD_32},
    [SIMPLE_ADD_64] = {BINARY, .opcode = PACKED | 0xd4, .is_wide = true},
    [SIMPLE_SUBTRACT_32] = {BINARY, .opcode = PACKED | 0xfa},
    [SIMPLE_SUBTRACT_64] = {BINARY, .opcode = PACKED | 0xfb, .is_wide = true},
    [SIMPLE_MULTIPLY_32] = {BINARY, .opcode = MULTIPLY_32},
    [SIMPLE_MULTIPLY_ADD_32] = {MULTIPLY_ADD, .opcode = MULTIPLY_32},
    [SIMPLE_MULTIPLY_WIDE_U32] = {WIDENING, .opcode = PACKED | 0xf4, .is_wide = true},
    [SIMPLE_MULTIPLY_WIDE_S32] = {WIDENING, .opcode = MAP_38 | 0x28, .is_wide = true},
    [SIMPLE_MINIMUM_S32] = {BINARY, .opcode = MAP_38 | 0x39},
    [SIMPLE_MAXIMUM_S32] = {BINARY, .opcode = MAP_38 | 0x3d},
    [SIMPLE_AND_32] = {BINARY, .opcode = PACKED | 0xdb},
    [SIMPLE_AND_64] = {BINARY, .opcode = PACKED | 0xdb, .is_wide = true},
    [SIMPLE_OR_32] = {BINARY, .opcode = PACKED | 0xeb},
    [SIMPLE_OR_64] = {BINARY, .opcode = PACKED | 0xeb, .is_wide = true},
    [SIMPLE_XOR_32] = {BINARY, .opcode = PACKED | 0xef},
    [SIMPLE_XOR_64] = {BINARY, .opcode = PACKED | 0xef, .is_wide = true},
    [SIMPLE_SHIFT_LEFT_32] = {BINARY, .opcode = SHIFT_LEFT},
    [SIMPLE_SHIFT_LEFT_64] = {BINARY, .opcode = VEX_W | SHIFT_LEFT, .is_wide = true},
    [SIMPLE_SHIFT_RIGHT_U32] = {BINARY, .opcode = MAP_38 | 0x45},
    [SIMPLE_SHIFT_RIGHT_U64] = {BINARY, .opcode = VEX_W | MAP_38 | 0x45, .is_wide = true},
    [SIMPLE_SHIFT_RIGHT_S32] = {BINARY, .opcode = MAP_38 | 0x46},
    [SIMPLE_SELECT_32] = {.kind = SELECTION},
    [SIMPLE_SELECT_64] = {SELECTION, .is_wide = true},
    [SIMPLE_ADD_F32] = {FLOAT, .opcode = ADD_FLOATS},
    [SIMPLE_ADD_F64] = {FLOAT, .opcode = PREFIX_66 | ADD_FLOATS, .is_wide = true},
    [SIMPLE_SUBTRACT_F32] = {FLOAT, .opcode = SUBTRACT_FLOATS},
    [SIMPLE_SUBTRACT_F64] = {FLOAT, .opcode = PREFIX_66 | SUBTRACT_FLOATS, .is_wide = true},
    [SIMPLE_MULTIPLY_F32] = {FLOAT, .opcode = MAP_0F | 0x59},
    [SIMPLE_MULTIPLY_F64] = {FLOAT, .opcode = PACKED | 0x59, .is_wide = true},
    [SIMPLE_FUSE_F32] = {FUSED, .opcode = MAP_38 | 0xb8},
    [SIMPLE_FUSE_F64] = {FUSED, .opcode = VEX_W | MAP_38 | 0xb8, .is_wide = true},
    [SIMPLE_EQUAL_32] = {COMPARISON, .opcode = EQUAL_32},
    [SIMPLE_LESS_S32] = {COMPARISON,
                         .opcode = PACKED | 0x66}, /* greater, so its inputs are swapped */
    [SIMPLE_LESS_U32] = {COMPARISON,
                         .opcode = MAP_38 | 0x3f}, /* the maximum, which then is not a */
    [SIMPLE_EQUAL_F32] = {COMPARISON, .opcode = COMPARE_FLOATS, .relation = QUIET_EQUAL},
    [SIMPLE_LESS_F32] = {COMPARISON, .opcode = COMPARE_FLOATS, .relation = QUIET_LESS},
    [SIMPLE_AT_MOST_F32] = {COMPARISON, .opcode = COMPARE_FLOATS, .relation = QUIET_AT_MOST},
    [SIMPLE_AND_PREDICATES] = {PREDICATES, .opcode = X86_AND},
    [SIMPLE_OR_PREDICATES] = {PREDICATES, .opcode = X86_OR},
    [SIMPLE_XOR_PREDICATES] = {PREDICATES, .opcode = X86_XOR},
};

bool can_compile_arithmetic(void)
{
#ifdef ENGINE_PORTABLE
    return false;
#else
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
}

/* For each word of a 32-bit value, and then of a 64-bit one: the shift that makes its lane's bit of
 * a mask the sign. */
void put_tables(struct assembler *code)
{
    for (unsigned words = 1; words <= 2; words++)
        for (unsigned word = 0; word < words * WARP_SIZE; word++)
            put(code, WARP_SIZE - 1 - word / words, 4);
}

/* The slice becomes itself in the lanes of the mask in LANE_BITS, and `other` in the rest. */
static void put_choice(struct assembler *code, unsigned slice, bool is_wide,
                       struct x86_operand other)
{
    put_vector(code, SHIFT_LEFT, MASK, LANE_BITS, in_register(0));
    /* In place of that operand, one that is relative to the next instruction. */
    code->size--;
    put(code, (MASK & 7) << 3 | 5, 1);
    put(code, (size_t)(is_wide * SLICES + slice) * VECTOR_BYTES - (code->size + 4), 4);
    put_vector(code, LOAD, SPARE, 0, other);
    put_vector(code, BLEND, slice, SPARE, in_register(slice));
    put(code, MASK << 4, 1);
}

static void put_slice(struct assembler *code, const struct instruction *instruction, unsigned slice)
{
    struct recipe recipe = recipes[instruction->simple];
    bool widens = recipe.kind == WIDENING || (recipe.kind == UNARY && recipe.opcode != LOAD);
    unsigned offset = slice * VECTOR_BYTES >> widens;
    bool swaps = instruction->simple == SIMPLE_LESS_S32;
    struct x86_operand a = slot_part(instruction->in[swaps], offset);
    struct x86_operand b = slot_part(instruction->in[!swaps], offset);
    struct x86_operand c = slot_part(instruction->in[2], offset);
    switch (recipe.kind) {
    case UNARY:
        put_vector(code, recipe.opcode, slice, 0, a);
        break;
    case WIDENING:
        put_vector(code, WIDEN_UNSIGNED, slice, 0, a);
        put_vector(code, WIDEN_UNSIGNED, SPARE, 0, b);
        put_vector(code, recipe.opcode, slice, slice, in_register(SPARE));
        break;
    case FUSED:
        put_vector(code, LOAD, slice, 0, c);
        put_vector(code, LOAD, SPARE, 0, a);
        put_vector(code, recipe.opcode, slice, SPARE, b);
        break;
    case SELECTION:
        put_vector(code, LOAD, slice, 0, a);
        put_choice(code, slice, recipe.is_wide, b);
        break;
    default:
        put_vector(code, LOAD, SPARE, 0, a);
        put_vector(code, recipe.opcode, slice, SPARE, b);
        if (recipe.opcode == COMPARE_FLOATS)
            put(code, recipe.relation, 1);
        if (recipe.kind == MULTIPLY_ADD)
            put_vector(code, ADD_32, slice, slice, c);
        if (instruction->simple == SIMPLE_LESS_U32)
            put_vector(code, EQUAL_32, slice, slice, in_register(SPARE));
    }
}

/* Gives the active lanes of a predicate those of RAX. */
static void put_predicate(struct assembler *code, slot place)
{
    put_scalar(code, X86_XOR, RAX, slot_part(place, 0));
    put_scalar(code, X86_AND, RAX, OF_WARP(lanes));
    put_scalar(code, X86_XOR_INTO, RAX, slot_part(place, 0));
}

static void put_signs(struct assembler *code, const struct instruction *instruction)
{
    put_vector(code, SIGNS, RAX, 0, in_register(0));
    for (unsigned slice = 1; slice < SLICES; slice++) {
        put_vector(code, SIGNS, RCX, 0, in_register(slice));
        put_scalar(code, X86_SHIFT, PART_LEFT, in_register(RCX));
        put(code, slice * WARP_SIZE / SLICES, 1);
        put_scalar(code, X86_OR, RAX, in_register(RCX));
    }
    if ((instruction->mode != 0) != (instruction->simple == SIMPLE_LESS_U32)) {
        put_scalar(code, X86_WITH_BYTE, PART_XOR, in_register(RAX));
        put(code, UINT8_MAX, 1);
    }
    put_predicate(code, instruction->out[0]);
}

/* The sum of the slices, less itself, is 0 only if all are finite. */
static size_t put_test_of_finity(struct assembler *code, unsigned slices)
{
    uint32_t prefix = slices > SLICES ? PREFIX_66 : 0;
    for (unsigned slice = 1; slice < slices; slice++)
        put_vector(code, prefix | ADD_FLOATS, SPARE, slice > 1 ? SPARE : 0, in_register(slice));
    put_vector(code, prefix | SUBTRACT_FLOATS, SPARE, SPARE, in_register(SPARE));
    put_vector(code, TEST, SPARE, 0, in_register(SPARE));
    return put_jump(code, IF_UNEQUAL, 0);
}

/* Inactive lanes have no use for a register that lives within one basic block. */
static void put_result(struct assembler *code, const struct function *function, slot place,
                       unsigned slices)
{
    if (function->rows[place / REGISTER_ROW_BYTES].is_lasting) {
        put_comparison(code, 0, OF_WARP(lanes), -1);
        size_t if_all = put_jump(code, IF_EQUAL, 0);
        put_vector(code, BROADCAST, LANE_BITS, 0, OF_WARP(lanes));
        for (unsigned slice = 0; slice < slices; slice++)
            put_choice(code, slice, slices > SLICES, slot_part(place, slice * VECTOR_BYTES));
        land_here(code, if_all);
    }
    for (unsigned slice = 0; slice < slices; slice++)
        put_vector(code, STORE, slice, 0, slot_part(place, slice * VECTOR_BYTES));
}

size_t put_arithmetic(struct assembler *code, const struct function *function,
                      const struct instruction *instruction)
{
    struct recipe recipe = recipes[instruction->simple];
    if (recipe.kind == PREDICATES) {
        put_scalar(code, X86_LOAD, RAX, slot_part(instruction->in[0], 0));
        put_scalar(code, recipe.opcode, RAX, slot_part(instruction->in[1], 0));
        put_predicate(code, instruction->out[0]);
        return 0;
    }
    unsigned slices = SLICES << recipe.is_wide;
    if (recipe.kind == SELECTION)
        put_vector(code, BROADCAST, LANE_BITS, 0, slot_part(instruction->in[2], 0));
    for (unsigned slice = 0; slice < slices; slice++)
        put_slice(code, instruction, slice);
    bool is_float = recipe.kind == FLOAT || recipe.kind == FUSED;
    size_t if_not_finite = is_float ? put_test_of_finity(code, slices) : 0;
    if (recipe.kind == COMPARISON)
        put_signs(code, instruction);
    else
        put_result(code, function, instruction->out[0], slices);
    return if_not_finite;
}
