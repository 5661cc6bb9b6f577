/* The limits of each generation of GPU, from the CUDA programming guide's tables. */
#ifndef REPORT_MODEL_CHIPS_H
#define REPORT_MODEL_CHIPS_H

#include <stdint.h>

/* Of one multiprocessor. */
struct chip {
    unsigned compute_capability; /* 90 for 9.0 */
    unsigned warps;
    unsigned blocks;
    unsigned shared_kibibytes;
    unsigned fp32_per_fp64; /* results in one clock */
};

/* NULL if it is not known. */
const struct chip *chip_with(uint64_t compute_capability);

/* The blocks that fit on a multiprocessor at once, by each of its limits and by all. */
struct residency {
    uint64_t by_shape, by_registers, by_shared_memory;
    uint64_t blocks;
};

struct residency chip_residency(const struct chip *chip, uint64_t block_threads, uint64_t registers,
                                uint64_t shared_bytes);

#endif
