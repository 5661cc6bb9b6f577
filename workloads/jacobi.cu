// Jacobi iteration for Poisson's equation on a SIZE x SIZE grid that is 0 beyond its edges.
// The upper and the lower half of the grid are meant to be swept at the same time, on two streams.
// A large grid needs far more sweeps than are made here, so the result is not the solution: it is
// compared with as many sweeps on the CPU.
#include "workload.cuh"

#include <numeric>

constexpr int MAX_ROUNDS = 4;
constexpr int SWEEPS_PER_ROUND = 24; // then a convergence test; even, so the result ends in u
constexpr double TOLERANCE = 1e-6;
constexpr int BLOCK_ROWS = 8;
const dim3 BLOCK(WARP, BLOCK_ROWS);

// `source` is the right-hand side times the square of the grid spacing.
__host__ __device__ float relaxed(const float *u, const float *source, size_t n, size_t x, size_t y)
{
    size_t i = y * n + x;
    float across = (x > 0 ? u[i - 1] : 0) + (x + 1 < n ? u[i + 1] : 0);
    float along = (y > 0 ? u[i - n] : 0) + (y + 1 < n ? u[i + n] : 0);
    return 0.25f * (across + along + source[i]);
}

struct Grids {
    float *u, *next, *source;
    int n;
};

struct Rows {
    int first, end;
};

__global__ void sweep(Grids grids, Rows rows)
{
    size_t n = grids.n;
    size_t x = blockIdx.x * WARP + threadIdx.x;
    size_t y = blockIdx.y * BLOCK_ROWS + threadIdx.y + rows.first;
    if (x < n && y < rows.end)
        grids.next[y * n + x] = relaxed(grids.u, grids.source, n, x, y);
}

// One warp a row sums the squares of what the last sweep changed.
__global__ void measure_change(float *row_sums, Grids grids)
{
    size_t n = grids.n;
    size_t y = blockIdx.x * BLOCK_ROWS + threadIdx.y;
    if (y >= n)
        return;
    float sum = 0;
    for (size_t x = threadIdx.x; x < n; x += WARP) {
        float change = grids.u[y * n + x] - grids.next[y * n + x];
        sum += change * change;
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(ALL_LANES, sum, distance);
    if (threadIdx.x == 0)
        row_sums[y] = sum;
}

static dim3 grid_for(int n, Rows rows)
{
    return dim3(blocks_for(n, WARP), blocks_for(rows.end - rows.first, BLOCK_ROWS));
}

static bool has_converged(const float *row_sums, int n, int sweeps, float milliseconds)
{
    double change = std::sqrt(std::accumulate(row_sums, row_sums + n, 0.0)) / n;
    std::printf("sweep %d: change %.3e, %.2f ms\n", sweeps, change, milliseconds);
    return change < TOLERANCE;
}

// Computes the right answer, and so its faults go unnoticed. Returns the number of sweeps.
static int solve_flawed(Grids grids)
{
    const int n = grids.n;
    const Rows upper{0, n / 2}, lower{n / 2, n};
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));

    int sweeps = 0;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        const unsigned flags = cudaEventDisableTiming; // cheaper, but such events cannot be timed
        cudaEvent_t start, stop;
        CHECK(cudaEventCreateWithFlags(&start, flags)); // expect(flawed): event-leak
        CHECK(cudaEventCreateWithFlags(&stop, flags));  // expect(flawed): event-leak

        CHECK(cudaEventRecord(start, stream));
        for (int i = 0; i < SWEEPS_PER_ROUND; i++, sweeps++) {
            dim3 up = grid_for(n, upper), low = grid_for(n, lower);
            sweep<<<up, BLOCK, 0, stream>>>(grids, upper); // expect(flawed): unchecked-launch
            sweep<<<low, BLOCK>>>(grids, lower); // expect(flawed): unchecked-launch default-stream
            CHECK(cudaDeviceSynchronize());      // expect(flawed): sync-in-loop
            std::swap(grids.u, grids.next);
        }
        CHECK(cudaEventRecord(stop, stream));
        CHECK(cudaEventSynchronize(stop));

        std::vector<float> host(n);
        size_t bytes = n * sizeof(float);
        float *sums;
        CHECK(cudaMalloc(&sums, bytes)); // expect(flawed): memory-leak
        int blocks = blocks_for(n, BLOCK_ROWS);
        measure_change<<<blocks, BLOCK>>>(sums, grids); // expect(flawed): unchecked-launch
        cudaMemcpy(&host[0], sums, bytes, cudaMemcpyDeviceToHost); // expect(flawed): unchecked-call

        float milliseconds = 0;
        cudaEventElapsedTime(&milliseconds, start, stop); // expect(flawed): ignored-error
        if (has_converged(host.data(), n, sweeps, milliseconds))
            break;
    }
    CHECK(cudaStreamDestroy(stream));
    return sweeps;
}

struct Half {
    Rows rows;
    cudaStream_t stream;
    cudaEvent_t swept;
};

// Each half reads a row of the other, so each stream waits for the other's sweep, without the host.
static void queue_sweep(const Grids &grids, const Half (&halves)[2])
{
    for (const Half &half : halves) {
        sweep<<<grid_for(grids.n, half.rows), BLOCK, 0, half.stream>>>(grids, half.rows);
        CHECK(cudaGetLastError());
        CHECK(cudaEventRecord(half.swept, half.stream));
    }
    CHECK(cudaStreamWaitEvent(halves[0].stream, halves[1].swept));
    CHECK(cudaStreamWaitEvent(halves[1].stream, halves[0].swept));
}

static int solve_fixed(Grids grids)
{
    const int n = grids.n;
    Half halves[2] = {{{0, n / 2}, nullptr, nullptr}, {{n / 2, n}, nullptr, nullptr}};
    for (Half &half : halves) {
        CHECK(cudaStreamCreate(&half.stream));
        CHECK(cudaEventCreateWithFlags(&half.swept, cudaEventDisableTiming));
    }
    cudaStream_t stream = halves[0].stream;
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    size_t bytes = n * sizeof(float);
    float *sums, *host;
    CHECK(cudaMalloc(&sums, bytes));
    CHECK(cudaMallocHost(&host, bytes));

    int sweeps = 0;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        CHECK(cudaEventRecord(start, stream));
        for (int i = 0; i < SWEEPS_PER_ROUND; i++, sweeps++) {
            queue_sweep(grids, halves);
            std::swap(grids.u, grids.next);
        }
        CHECK(cudaEventRecord(stop, stream));

        measure_change<<<blocks_for(n, BLOCK_ROWS), BLOCK, 0, stream>>>(sums, grids);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpyAsync(host, sums, bytes, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));

        float milliseconds;
        CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
        if (has_converged(host, n, sweeps, milliseconds))
            break;
    }

    for (Half &half : halves) {
        CHECK(cudaStreamSynchronize(half.stream));
        CHECK(cudaStreamDestroy(half.stream));
        CHECK(cudaEventDestroy(half.swept));
    }
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    CHECK(cudaFree(sums));
    CHECK(cudaFreeHost(host));
    return sweeps;
}

static bool matches_host(const std::vector<float> &result, const std::vector<float> &source,
                         size_t n, int sweeps)
{
    std::vector<float> u(n * n), next(n * n);
    for (int i = 0; i < sweeps; i++, u.swap(next))
        for (size_t y = 0; y < n; y++)
            for (size_t x = 0; x < n; x++)
                next[y * n + x] = relaxed(u.data(), source.data(), n, x, y);
    return std::equal(u.begin(), u.end(), result.begin(),
                      [](float a, float b) { return std::fabs(a - b) <= 1e-5f * a; });
}

using Method = int (*)(Grids);

static bool relax(Method method, int n)
{
    std::vector<float> source(static_cast<size_t>(n) * n), result(source.size());
    for (size_t i = 0; i < source.size(); i++)
        source[i] = static_cast<float>(1 + i % 13) / 64;

    int sweeps = 0;
    while (stopwatch.end_to_end()) {
        DeviceArray<float> u(source.size()), next(source.size()), device_source(source);
        while (stopwatch.kernels()) {
            u.clear();
            sweeps = method({u.data, next.data, device_source.data, n});
        }
        u.copy_to(result);
    }
    stopwatch.count_work(3.0 * sweeps * source.size() * sizeof(float), "bytes");
    return matches_host(result, source, n, sweeps);
}

int main(int argc, char **argv)
{
    const Workload workload{"jacobi",
                            "Jacobi sweeps for Poisson's equation in 2D",
                            {"the grid's side", 2, 256, 4096, 8192}};
    const Variant<Method> variants[] = {
        {"flawed", solve_flawed, "Waits after every sweep, leaks, and ignores its errors"},
        {"fixed", solve_fixed, "Events order the two streams; every call is checked"},
    };
    return run_workload(argc, argv, workload, variants, relax);
}
