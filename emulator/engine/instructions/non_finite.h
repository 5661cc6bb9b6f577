/* For the handlers that can make an infinity or a NaN, of which the probes hear. */
#ifndef EMULATOR_ENGINE_INSTRUCTIONS_NON_FINITE_H
#define EMULATOR_ENGINE_INSTRUCTIONS_NON_FINITE_H

#include "emulator/engine/execute/probe.h"
#include "emulator/engine/instructions/instructions.h"

/* Not 0 if the exponent of an element is all ones, and so carries into its sign. */
static INLINED uint32_t non_finite_signs_32(uint32_t bits, enum ptx_type type)
{
    uint32_t exponents = exponent_bits(type), lowest = exponents & ~(exponents << 1);
    return ((bits & exponents) + lowest) & (exponents + lowest);
}

static INLINED uint64_t non_finite_signs_64(uint64_t bits, enum ptx_type type)
{
    (void)type;
    return ((bits & 0x7ff0000000000000) + (1ULL << 52)) & 1ULL << 63;
}

/* Writes the results that wait in worker->spare, some of which are not finite. */
void finish_non_finite(struct warp *warp, const struct instruction *instruction,
                       enum trace_arithmetic operation, enum ptx_type type,
                       enum ptx_type operand_type);

/* As LANE_HANDLER, for an expression that gives the bits of a `type`. Single-precision arithmetic
 * may give any NaN: only the rare path spends time on making that a GPU's. */
#define ARITHMETIC(name, bits, Input, operation, type, operand_type, expression)                   \
    LANE_FUNCTION(name, uint##bits##_t, Input, expression)                                         \
    ARITHMETIC_HANDLER(name, bits, Input, operation, type, operand_type)
#define VECTOR_ARITHMETIC(name, bits, Input, operation, type, operand_type, expression)            \
    LANE_FUNCTION(name, uint##bits##_t, Input, expression)                                         \
    VECTORISED ARITHMETIC_HANDLER(name, bits, Input, operation, type, operand_type)

#define ARITHMETIC_HANDLER(name, bits, Input, operation, type, operand_type)                       \
    static void name(struct warp *warp, const struct instruction *instruction)                     \
    {                                                                                              \
        const Input *a = input(warp, instruction->in[0]), *b = input(warp, instruction->in[1]);    \
        const Input *c = input(warp, instruction->in[2]);                                          \
        uint32_t mode = instruction->mode;                                                         \
        uint##bits##_t values[WARP_SIZE], signs = 0;                                               \
        ACROSS_LANES                                                                               \
        for (size_t lane = 0; lane < WARP_SIZE; lane++) {                                          \
            values[lane] = name##_lane(a[lane], b[lane], c[lane], mode);                           \
            signs |= non_finite_signs_##bits(values[lane], type);                                  \
        }                                                                                          \
        bool is_direct = !signs && warp->lanes == ALL_LANES;                                       \
        uint##bits##_t *results =                                                                  \
            is_direct ? output(warp, instruction->out[0]) : (void *)warp->worker->spare;           \
        ACROSS_LANES                                                                               \
        for (size_t lane = 0; lane < WARP_SIZE; lane++)                                            \
            results[lane] = values[lane];                                                          \
        if (__builtin_expect(is_direct, true))                                                     \
            return;                                                                                \
        if (signs)                                                                                 \
            finish_non_finite(warp, instruction, operation, type, operand_type);                   \
        else                                                                                       \
            blend_##bits(output(warp, instruction->out[0]), results, warp->lanes);                 \
    }

/* For the sum that an atomic leaves in memory. */
void tell_of_kept_sum(struct warp *warp, const struct instruction *instruction, unsigned lane,
                      enum ptx_type type, uint64_t sum, const double terms[2]);

/* After each statement. CUDA's math library answers log(0) and its like with a constant, which no
 * arithmetic would show as new. */
void emit_library_limit(struct decoder *decoder);

#endif
