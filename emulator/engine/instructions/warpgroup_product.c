/* Reads a wgmma's matrices and multiplies them. A float holds every input and every product
 * exactly. The products are summed in order and then added to the accumulator; PTX leaves that
 * open. */
#include <math.h>

#include "emulator/engine/execute/probes.h"
#include "emulator/engine/instructions/bulk_copy.h"
#include "emulator/engine/instructions/non_finite.h"
#include "emulator/engine/instructions/warpgroup.h"

enum {
    WARP_ROWS = 16,
    TILE = 8, /* the lines of a core matrix, and the columns of four registers */
    LANES_PER_ROW = 4,
    COLUMNS_AT_ONCE = 32,
};

/* By K, then by the row of A or the column of B. */
typedef float factor_values[PRODUCT_DEPTH_BYTES][PRODUCT_MAX_COLUMNS];

struct descriptor {
    uint32_t start, leading_bytes, stride_bytes;
    unsigned first_row; /* of the swizzle's pattern */
    unsigned swizzle;
};

static struct descriptor descriptor_at(const struct warp *warp, slot place)
{
    uint64_t bits = *(const uint64_t *)input(warp, place), field = low_bits(14);
    return (struct descriptor){(bits & field) * PIECE_BYTES, (bits >> 16 & field) * PIECE_BYTES,
                               (bits >> 32 & field) * PIECE_BYTES, bits >> 49 & 7,
                               (4 - (bits >> 62)) % 4};
}

/* The canonical layouts of the PTX ISA. A piece starts at this line of M or N, and this index of K,
 * or if the matrix is not transposed, it is the first or second of its line. */
static uint32_t piece_address(const struct descriptor *from, bool is_transposed, unsigned line,
                              unsigned k)
{
    uint32_t pieces = 1U << from->swizzle, pitch = pieces * PIECE_BYTES, tile = line / TILE, offset;
    if (!is_transposed)
        offset = tile * from->stride_bytes + line % TILE * pitch +
                 k * (from->swizzle ? PIECE_BYTES : from->leading_bytes);
    else if (!from->swizzle)
        offset = tile * from->stride_bytes + k % TILE * pitch + k / TILE * from->leading_bytes;
    else
        offset = (tile >> from->swizzle) * from->leading_bytes +
                 (tile & (pieces - 1)) * PIECE_BYTES + k % TILE * pitch +
                 k / TILE * from->stride_bytes;
    return swizzled(from->start + offset, from->swizzle, from->first_row);
}

static INLINED void unpack(const struct factor *factor, const unsigned char *bytes, size_t size,
                           float *restrict values)
{
    uint16_t halves[PIECE_BYTES / 2];
    uint32_t words[PIECE_BYTES / 4];
    memcpy(halves, bytes, size);
    memcpy(words, bytes, size);
    if (factor->byte_values)
        for (size_t i = 0; i < size; i++)
            values[i] = factor->byte_values[bytes[i]];
    else if (factor->element == ELEMENT_F16)
        for (size_t i = 0; i < size / 2; i++)
            values[i] = f16_value(halves[i]);
    else if (factor->element == ELEMENT_BF16)
        for (size_t i = 0; i < size / 2; i++)
            values[i] = float_of_bits((uint32_t)halves[i] << 16);
    else
        for (size_t i = 0; i < size / 4; i++)
            values[i] = float_of_bits(words[i] & ~0x1fffU);
}

/* Reads `count` lines from `first` on, into the columns from 0 on. */
static INLINED void read_lines(struct warp *warp, const struct instruction *instruction,
                               size_t operand, unsigned first, unsigned count, factor_values values)
{
    const struct warpgroup_product *product = instruction->detail;
    const struct factor *factor = operand == PRODUCT_A ? &product->a : &product->b;
    struct descriptor from = descriptor_at(warp, wide_input(instruction, operand));
    unsigned per_piece = product->depth / 2;
    for (unsigned done = 0; done < count; done += HALF_WARP) {
        uint64_t addresses[WARP_SIZE];
        unsigned lines[WARP_SIZE], ks[WARP_SIZE];
        uint32_t lanes = 0;
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            lines[lane] = done + (factor->is_transposed ? lane % 2 * TILE : lane / 2);
            ks[lane] = factor->is_transposed ? lane / 2 : lane % 2;
            addresses[lane] =
                piece_address(&from, factor->is_transposed, first + lines[lane], ks[lane]);
            lanes |= (uint32_t)(lines[lane] < count) << lane;
        }
        struct host_bytes host;
        access_locate_at(warp, instruction, factor->site, addresses, lanes, &host);
        FOR_EACH_LANE_IN (lane, lanes) {
            float piece[PIECE_BYTES];
            unpack(factor, lane_bytes(&host, lane), PIECE_BYTES, piece);
            if (factor->is_transposed)
                memcpy(&values[ks[lane]][lines[lane]], piece, TILE * sizeof(float));
            for (unsigned i = 0; !factor->is_transposed && i < per_piece; i++)
                values[ks[lane] * per_piece + i][lines[lane]] = piece[i];
        }
    }
}

static INLINED void read_registers(const struct warp *warp, const struct instruction *instruction,
                                   factor_values values)
{
    const struct warpgroup_product *product = instruction->detail;
    unsigned per_word = product->depth / (2 * LANES_PER_ROW);
    for (unsigned i = 0; i < A_REGISTERS; i++) {
        const unsigned char *words = input(warp, wide_input(instruction, PRODUCT_A + i));
        for (size_t lane = 0; lane < WARP_SIZE; lane++) {
            float word[sizeof(uint32_t)] = {0};
            unpack(&product->a, words + lane * sizeof(uint32_t), sizeof(uint32_t), word);
            size_t k = (i / 2 * (size_t)LANES_PER_ROW + lane % LANES_PER_ROW) * per_word;
            for (unsigned j = 0; j < per_word; j++)
                values[k + j][i % 2 * (size_t)TILE + lane / LANES_PER_ROW] = word[j];
        }
    }
}

static INLINED void sum_products(const struct warpgroup_product *product, factor_values a,
                                 factor_values b, float sums[WARP_ROWS][PRODUCT_MAX_COLUMNS])
{
    for (size_t row = 0; row < WARP_ROWS; row++) {
        for (size_t first = 0; first < product->columns; first += COLUMNS_AT_ONCE) {
            float sum[COLUMNS_AT_ONCE] = {0};
            for (size_t k = 0; k < product->depth; k++) {
                float x = product->sign * a[k][row];
                ACROSS_LANES
                for (size_t i = 0; i < COLUMNS_AT_ONCE; i++)
                    sum[i] += x * b[k][first + i];
            }
            memcpy(&sums[row][first], sum, sizeof sum);
        }
    }
}

static INLINED uint32_t integer_sum(uint32_t old, float more, bool saturates)
{
    int64_t sum = (int64_t)(int32_t)old + (int32_t)more;
    return !saturates ? sum : sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
}

/* An accumulator is not finite. Tells the probes of the elements whose terms all were. */
static void watch_overflow(struct warp *warp, const struct instruction *instruction, size_t index,
                           const uint32_t *old, factor_values a, factor_values b)
{
    const struct warpgroup_product *product = instruction->detail;
    bool is_pair = product->result == ELEMENT_F16;
    struct non_finite made = {instruction, TRACE_MATRIX_PRODUCT, sum_type(product),
                              .place = wide_input(instruction, PRODUCT_ACCUMULATORS + index)};
    const uint32_t *words = input(warp, made.place);
    for (size_t i = 0; i < (size_t)WARP_SIZE << is_pair; i++) {
        size_t part = is_pair ? index : index / 2, side = (is_pair ? i : index) % 2;
        made.lane = i >> is_pair;
        made.bits = words[made.lane] >> 16 * (i & is_pair);
        size_t row = part % 2 * TILE + made.lane / LANES_PER_ROW;
        size_t column = part / 2 * TILE + (size_t)(made.lane % LANES_PER_ROW) * 2 + side;
        double sum = float_value(old[made.lane] >> 16 * (i & is_pair), made.type);
        if (!isfinite(sum) || isfinite(float_value(made.bits, made.type)))
            continue;
        for (size_t k = 0; k < product->depth; k++)
            sum += (double)product->sign * a[k][row] * b[k][column];
        made.operands[0] = sum;
        if (isfinite(sum))
            TELL_PROBES(on_non_finite, warp, &made);
    }
}

/* Each lane has two neighbouring columns of each tile, in one row of each half of the warp's. */
static INLINED void accumulate(struct warp *warp, const struct instruction *instruction,
                               factor_values a, factor_values b,
                               float sums[WARP_ROWS][PRODUCT_MAX_COLUMNS])
{
    const struct warpgroup_product *product = instruction->detail;
    uint32_t kept = input_mask(warp, wide_input(instruction, PRODUCT_ADDS)) & 1 ? UINT32_MAX : 0;
    size_t index = 0;
    for (size_t part = 0; part < product->columns / TILE * 2; part++) {
        float pairs[WARP_SIZE][2];
        for (size_t row = 0; row < TILE; row++)
            memcpy(pairs[row * LANES_PER_ROW], &sums[part % 2 * TILE + row][part / 2 * TILE],
                   TILE * sizeof(float));
        for (size_t side = 0; side < (product->result == ELEMENT_F16 ? 1 : 2); side++, index++) {
            uint32_t *words = output(warp, wide_input(instruction, PRODUCT_ACCUMULATORS + index));
            uint32_t old[WARP_SIZE], signs = 0;
            for (size_t lane = 0; lane < WARP_SIZE; lane++)
                old[lane] = words[lane] & kept;
            if (product->result == ELEMENT_F32)
                for (size_t lane = 0; lane < WARP_SIZE; lane++) {
                    words[lane] = single_result(float_of_bits(old[lane]) + pairs[lane][side]);
                    signs |= non_finite_signs_32(words[lane], PTX_F32);
                }
            else if (product->result == ELEMENT_S32)
                for (size_t lane = 0; lane < WARP_SIZE; lane++)
                    words[lane] = integer_sum(old[lane], pairs[lane][side], product->saturates);
            else
                for (size_t lane = 0; lane < WARP_SIZE; lane++) {
                    words[lane] = nearest_f16(f16_value(old[lane]) + pairs[lane][0]) |
                                  nearest_f16(f16_value(old[lane] >> 16) + pairs[lane][1]) << 16;
                    signs |= non_finite_signs_32(words[lane], PTX_F16X2);
                }
            if (signs)
                watch_overflow(warp, instruction, index, old, a, b);
        }
    }
}

VECTORISED static void multiply(struct warp *first, const struct instruction *instruction)
{
    const struct warpgroup_product *product = instruction->detail;
    _Alignas(64) factor_values a, b;
    _Alignas(64) float sums[WARP_ROWS][PRODUCT_MAX_COLUMNS];
    for (size_t k = 0; k < product->depth; k++)
        memset(&b[k][product->columns], 0, -product->columns % COLUMNS_AT_ONCE * sizeof(float));
    read_lines(first, instruction, PRODUCT_B, 0, product->columns, b);
    for (unsigned i = 0; i < WARPGROUP_WARPS; i++) {
        if (product->a.site)
            read_lines(first + i, instruction, PRODUCT_A, i * WARP_ROWS, WARP_ROWS, a);
        else
            read_registers(first + i, instruction, a);
        sum_products(product, a, b, sums);
        accumulate(first + i, instruction, a, b, sums);
    }
}

void warpgroup_multiply(struct warp *first, const struct instruction *instruction)
{
    multiply(first, instruction);
}
