/* wgmma: a product of 64 rows, which the four warps of a warpgroup make together. */
#ifndef EMULATOR_ENGINE_INSTRUCTIONS_WARPGROUP_H
#define EMULATOR_ENGINE_INSTRUCTIONS_WARPGROUP_H

#include "emulator/engine/instructions/fragments.h"

enum {
    PRODUCT_MAX_COLUMNS = 256,
    PRODUCT_DEPTH_BYTES = 32,
    A_REGISTERS = 4,
};

/* The wide inputs. */
enum {
    PRODUCT_ADDS, /* a predicate: whether the accumulators count */
    PRODUCT_B,    /* a descriptor */
    PRODUCT_A,    /* likewise, or its registers */
    PRODUCT_ACCUMULATORS = PRODUCT_A + A_REGISTERS,
};

struct factor {
    enum element element;
    const struct probe_site *site; /* NULL if it is in registers */
    bool is_transposed;            /* neighbours in memory differ in M or N, not in K */
    const float *byte_values;      /* NULL unless the elements have 8 bits */
};

struct warpgroup_product {
    struct factor a, b;
    enum element result;
    unsigned columns, depth;
    float sign;
    bool saturates;
};

static inline size_t accumulator_count(const struct warpgroup_product *product)
{
    return product->columns / (product->result == ELEMENT_F16 ? 4 : 2);
}

/* Unless they are integers. */
static inline enum ptx_type sum_type(const struct warpgroup_product *product)
{
    return product->result == ELEMENT_F16 ? PTX_F16 : PTX_F32;
}

/* warpgroup_product.c. All four warps, from `first` on, are at the instruction. */
void warpgroup_multiply(struct warp *first, const struct instruction *instruction);

#endif
