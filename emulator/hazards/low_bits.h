#ifndef EMULATOR_HAZARDS_LOW_BITS_H
#define EMULATOR_HAZARDS_LOW_BITS_H

#include <stdint.h>

/* A mask of the lowest `count` bits. */
static inline uint64_t low_bits(unsigned count)
{
    return count < 64 ? (1ULL << count) - 1 : UINT64_MAX;
}

#endif
