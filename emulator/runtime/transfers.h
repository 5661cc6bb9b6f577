/* Copies and fills of up to three dimensions: their checks, and which of them wait. */
#ifndef EMULATOR_RUNTIME_TRANSFERS_H
#define EMULATOR_RUNTIME_TRANSFERS_H

#include "emulator/footprint.h"
#include "emulator/runtime/calls.h"

struct region {
    uint64_t address;
    size_t row_pitch, slice_pitch;
};

struct transfer {
    struct region to, from;
    struct cudaExtent extent; /* its width is in bytes */
    enum cudaMemcpyKind kind;
    unsigned fill_bytes; /* of the value: 1, 2 or 4; 0 for a copy */
    unsigned fill_value;
    bool async;
    cudaStream_t stream;
};

static inline bool extent_is_empty(struct cudaExtent extent)
{
    return !extent.width || !extent.height || !extent.depth;
}

/* Whether `count` items from `start` on lie among `size`. */
static inline bool run_fits(size_t start, size_t count, size_t size)
{
    return start <= size && count <= size - start;
}

/* Adds `count` steps to a position. False if that overflows. */
static inline bool advance(uint64_t *position, size_t count, size_t step)
{
    size_t distance;
    return !__builtin_mul_overflow(count, step, &distance) &&
           !__builtin_add_overflow(*position, distance, position);
}

/* Checks it and gives it to its stream. */
cudaError_t transfer_start(struct transfer transfer);

/* What cudaMemcpy3D makes of its parameters, for a graph's node. In copies.c. */
cudaError_t transfer_of_boxes(const struct cudaMemcpy3DParms *wanted, struct transfer *transfer);

cudaError_t transfer_check(const struct transfer *transfer);
cudaError_t transfer_run(const struct transfer *transfer, struct footprint *footprint);

#endif
