// The core of a fast matrix product without tensor cores. A block of 16 x 16 threads computes a
// square of the result; each thread keeps Side x Side sums in registers, so that a value read from
// shared memory is used Side times.
#pragma once

#include "four.cuh"
#include "pipeline.cuh"

__device__ inline float multiply_add(float a, float b, float sum)
{
    return fmaf(a, b, sum);
}

// Each int holds four 8-bit values.
__device__ inline int multiply_add(int a, int b, int sum)
{
    return __dp4a(a, b, sum);
}

template <typename T, int Side> struct RegisterTile {
    static constexpr int THREADS = 256, BLOCK_SIDE = 16 * Side, DEPTH = 16, FOURS = Side / 4;

    struct alignas(16) Stage {
        T a[BLOCK_SIDE][DEPTH], b[DEPTH][BLOCK_SIDE];
    };

    Four<T> sums[Side][FOURS] = {};

    // Where sums[i][j] lies in the block's square. Lanes t and t ^ 1 share their rows, and t and
    // t ^ 2 their columns: a 16-byte load that is shared so takes two wavefronts instead of four.
    __device__ static unsigned row(int i)
    {
        return threadIdx.x / 32 * 2 + threadIdx.x / 2 % 2 + 16 * i;
    }

    __device__ static unsigned column(int j)
    {
        return 4 * (threadIdx.x % 32 / 4 * 2 + threadIdx.x % 2) + 64 * j;
    }

    // `a` points at the block's first row, and `b` at its first column.
    __device__ static void fetch(Stage &stage, int step, const T *a, size_t a_pitch, const T *b,
                                 size_t b_pitch)
    {
        start_tile_copy<THREADS, DEPTH>(stage.a, a + step * DEPTH, a_pitch);
        start_tile_copy<THREADS, BLOCK_SIDE>(stage.b, b + step * DEPTH * b_pitch, b_pitch);
    }

    __device__ void accumulate(const Stage &stage)
    {
#pragma unroll
        for (int k = 0; k < DEPTH; k += 4) {
            Four<T> a[Side];
#pragma unroll
            for (int i = 0; i < Side; i++)
                a[i] = load_four(&stage.a[row(i)][k]);
#pragma unroll
            for (int step = 0; step < 4 * FOURS; step++) {
                int down = step / FOURS, j = step % FOURS;
                Four<T> b = load_four(&stage.b[k + down][column(j)]);
#pragma unroll
                for (int i = 0; i < Side; i++)
#pragma unroll
                    for (int c = 0; c < 4; c++)
                        sums[i][j].at[c] = multiply_add(a[i].at[down], b.at[c], sums[i][j].at[c]);
            }
        }
    }

    // The whole product, fetching each pair of tiles while the one before it is used.
    __device__ void multiply(const T *a, size_t a_pitch, const T *b, size_t b_pitch, int depth)
    {
        __shared__ Stage stages[2];
        run_pipeline<2>(
            stages, depth / DEPTH,
            [&](Stage &stage, int step) { fetch(stage, step, a, a_pitch, b, b_pitch); },
            [&](const Stage &stage) { accumulate(stage); });
    }

    // Calls `visit(row, column, four_sums)`, with the position in the block's square.
    template <typename Visit> __device__ void for_each_four(Visit visit)
    {
#pragma unroll
        for (int i = 0; i < Side; i++)
#pragma unroll
            for (int j = 0; j < FOURS; j++)
                visit(row(i), column(j), sums[i][j]);
    }
};
