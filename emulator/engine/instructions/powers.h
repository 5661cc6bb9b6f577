/* 2^x and its inverse in single precision, with no branch or table, so that a warp's lanes are
 * vectorised. They work in double precision, and are off by less than 0.501 of the last place. */
#ifndef EMULATOR_ENGINE_INSTRUCTIONS_POWERS_H
#define EMULATOR_ENGINE_INSTRUCTIONS_POWERS_H

#include <math.h>

#include "emulator/engine/base/processor.h"
#include "emulator/engine/ptx/numbers.h"

#define SINGLE_SIGN 0x80000000U
#define SINGLE_INFINITY 0x7f800000

static INLINED uint32_t power_of_two(uint32_t bits)
{
    const int32_t far_beyond_range = 0x43800000; /* 256 */
    int32_t size = (int32_t)(bits & ~SINGLE_SIGN);
    double x =
        float_of_bits((bits & SINGLE_SIGN) | (size < far_beyond_range ? size : far_beyond_range));
    /* The sum's lowest bits are the nearest whole number. */
    double shifted = x + 0x1.8p52, rest = (x - (shifted - 0x1.8p52)) * M_LN2;
    double square = rest * rest;
    double even =
        1 +
        square * (1.0 / 2 + square * (1.0 / 24 + square * (1.0 / 720 + square * (1.0 / 40320))));
    double odd =
        1 +
        square * (1.0 / 6 + square * (1.0 / 120 + square * (1.0 / 5040 + square * (1.0 / 362880))));
    double power =
        double_of_bits(bits_of_double(even + rest * odd) + (bits_of_double(shifted) << 52));
    return either(size > SINGLE_INFINITY, bits, bits_of_float((float)power));
}

/* Of 2^exponent * m, with m between the roots of 1/2 and 2, by the series of 2 atanh(ratio). */
static INLINED uint32_t binary_logarithm(uint32_t bits)
{
    const uint64_t root_of_half = 0x3fe6a09e00000000, fraction = (1ULL << 52) - 1;
    uint64_t scaled = bits_of_double(float_of_bits(bits)) - root_of_half;
    int32_t exponent = (int32_t)(scaled >> 32) >> 20;
    double m = double_of_bits((scaled & fraction) + root_of_half);
    double ratio = (m - 1) / (m + 1), square = ratio * ratio;
    double tail = 1.0 / 7 + square * (1.0 / 9 + square * (1.0 / 11 + square * (1.0 / 13)));
    double series = 1 + square * (1.0 / 3 + square * (1.0 / 5 + square * tail));
    uint32_t result = bits_of_float((float)(exponent + 2 * M_LOG2E * ratio * series));
    result = either(bits == SINGLE_INFINITY, bits, result);
    result = either(bits > SINGLE_INFINITY, ~SINGLE_SIGN, result);
    return either(!(bits & ~SINGLE_SIGN), SINGLE_SIGN | SINGLE_INFINITY, result);
}

#endif
