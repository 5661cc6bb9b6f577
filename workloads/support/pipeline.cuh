// Brings tiles into shared memory while earlier ones are in use. From sm_80 on the copies are
// asynchronous and bypass the registers; before that they are plain loads and stores.
#pragma once

#include <cuda_pipeline_primitives.h>

// Starts to copy `Columns` elements of each row, 16 bytes a thread at a time.
template <int Threads, int Columns, typename T, int Rows, int Pitch>
__device__ void start_tile_copy(T (&tile)[Rows][Pitch], const T *source, size_t source_pitch)
{
    constexpr int PIECE = 16 / sizeof(T), ROW_PIECES = Columns / PIECE;
    constexpr int ROWS_AT_ONCE = Threads / ROW_PIECES;
    static_assert(Rows % ROWS_AT_ONCE == 0, "the threads must divide the tile");
    unsigned row = threadIdx.x / ROW_PIECES, column = threadIdx.x % ROW_PIECES * PIECE;
    // Eight lanes store together. Of padded 64-byte rows, those four apart share no bank.
    if (ROW_PIECES == 4 && Pitch != Columns)
        row = row / 8 * 8 + row % 2 * 4 + row % 8 / 2;
#pragma unroll
    for (int down = 0; down < Rows; down += ROWS_AT_ONCE)
        __pipeline_memcpy_async(&tile[row + down][column],
                                &source[(row + down) * source_pitch + column], 16);
}

// Calls `fetch(stage, step)` and later `use(stage)` for each step. One barrier a step is enough: it
// publishes the stage that is due, and frees the one that was used last.
template <int Stages, typename Stage, typename Fetch, typename Use>
__device__ void run_pipeline(Stage *stages, int steps, Fetch fetch, Use use)
{
#pragma unroll
    for (int step = 0; step < Stages - 1; step++) {
        if (step < steps)
            fetch(stages[step], step);
        __pipeline_commit();
    }
    for (int step = 0; step < steps; step++) {
        __pipeline_wait_prior(Stages - 2);
        __syncthreads();
        int ahead = step + Stages - 1;
        if (ahead < steps)
            fetch(stages[ahead % Stages], ahead);
        __pipeline_commit();
        use(stages[step % Stages]);
    }
}
