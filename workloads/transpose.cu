// Transposes a square matrix. Each variant mends the fault of the one before it.
#include "workload.cuh"

constexpr int BLOCK_ROWS = 8;

// A warp reads along a row, and so writes down a column.
__global__ void transpose_naive(float *__restrict__ out, const float *__restrict__ in, int n)
{
    size_t x = blockIdx.x * WARP + threadIdx.x;
    for (int row = 0; row < WARP; row += BLOCK_ROWS) {
        size_t y = blockIdx.y * WARP + threadIdx.y + row;
        if (x < n && y < n)
            out[x * n + y] = in[y * n + x]; // expect(naive): uncoalesced-access
    }
}

// A thread starts all its loads before it stores the first, so that they are in flight together.
template <int Side, int Pitch>
__device__ void load_tile(float (&tile)[Side][Pitch], const float *__restrict__ in, int n)
{
    constexpr int ACROSS = Side / WARP, COUNT = ACROSS * Side / BLOCK_ROWS;
    float values[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        size_t x = blockIdx.x * Side + threadIdx.x + i % ACROSS * WARP;
        size_t y = blockIdx.y * Side + threadIdx.y + i / ACROSS * BLOCK_ROWS;
        values[i] = x < n && y < n ? in[y * n + x] : 0;
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        tile[threadIdx.y + i / ACROSS * BLOCK_ROWS][threadIdx.x + i % ACROSS * WARP] = values[i];
    __syncthreads();
}

// A tile alone gains nothing: each thread still writes what it read, down a column.
__global__ void transpose_staged(float *__restrict__ out, const float *__restrict__ in, int n)
{
    __shared__ float tile[WARP][WARP];
    load_tile(tile, in, n);

    size_t x = blockIdx.x * WARP + threadIdx.x;
    for (int row = threadIdx.y; row < WARP; row += BLOCK_ROWS) {
        size_t y = blockIdx.y * WARP + row;
        if (x < n && y < n)
            out[x * n + y] = tile[row][threadIdx.x]; // expect(staged): uncoalesced-access
    }
}

// Turns each tile in shared memory. Without padding, a column of the tile lies in one bank.
template <int Side, int Padding>
__global__ void transpose_tiled(float *__restrict__ out, const float *__restrict__ in, int n)
{
    __shared__ float tile[Side][Side + Padding];
    load_tile(tile, in, n);

#pragma unroll
    for (int down = 0; down < Side; down += BLOCK_ROWS)
#pragma unroll
        for (int across = 0; across < Side; across += WARP) {
            unsigned column = threadIdx.x + across, row = threadIdx.y + down;
            size_t x = blockIdx.y * Side + column, y = blockIdx.x * Side + row;
            if (x < n && y < n)
                out[y * n + x] = tile[column][row]; // expect(tiled): bank-conflict
        }
}

struct Method {
    void (*kernel)(float *, const float *, int);
    int tile_side;
};

static bool transpose(Method method, int n)
{
    constexpr size_t LARGEST_EXACT_PRIME = 16777213; // a float holds every integer up to here
    std::vector<float> in(static_cast<size_t>(n) * n), out(in.size());
    for (size_t i = 0; i < in.size(); i++)
        in[i] = static_cast<float>(i % LARGEST_EXACT_PRIME);

    stopwatch.count_work(2.0 * in.size() * sizeof(float), "bytes");
    while (stopwatch.end_to_end()) {
        DeviceArray<float> device_in(in), device_out(out.size());
        dim3 grid(blocks_for(n, method.tile_side), blocks_for(n, method.tile_side));
        while (stopwatch.kernels()) {
            method.kernel<<<grid, dim3(WARP, BLOCK_ROWS)>>>(device_out.data, device_in.data, n);
            CHECK(cudaGetLastError());
        }
        device_out.copy_to(out);
    }
    return all_right(out.size(), 1, [&](size_t i) { return out[i] == in[i % n * n + i / n]; });
}

int main(int argc, char **argv)
{
    const Workload workload{
        "transpose", "The transpose of a matrix", {"the matrix's side", 1, 1024, 10'000, 16384}};
    const Variant<Method> variants[] = {
        {"naive", {transpose_naive, WARP}, "Reads rows and writes columns"},
        {"staged",
         {transpose_staged, WARP},
         "Goes through a shared tile, but still writes columns"},
        {"tiled", {transpose_tiled<32, 0>, 32}, "Turns the tile, so that writes are coalesced"},
        {"padded", {transpose_tiled<32, 1>, 32}, "Pads each row of the tile by one float"},
        {"fixed", {transpose_tiled<64, 1>, 64}, "Tiles of 64 x 64: 16 loads in flight a thread"},
    };
    return run_workload(argc, argv, workload, variants, transpose);
}
