// The softmax of one long vector: y = exp(x - max) / sum. A kernel that reduces leaves one value a
// block, and every block of the next kernel merges those for itself.
#include "support/reduce.cuh"

#include <cfloat>

constexpr int BLOCK = 512;
constexpr int MOST_BLOCKS = 256; // no more than BLOCK: one thread reads each block's value

struct Max {
    __device__ float operator()(float a, float b) const
    {
        return fmaxf(a, b);
    }
};

struct ByTree {
    template <typename Combine> __device__ static float reduce(float own, Combine combine)
    {
        __shared__ float partial[BLOCK];
        partial[threadIdx.x] = own;
        __syncthreads();
        for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
            if (threadIdx.x < half)
                partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + half]);
            __syncthreads();
        }
        return partial[0];
    }
};

struct ByShuffles {
    template <typename Combine> __device__ static float reduce(float own, Combine combine)
    {
        return block_reduce<BLOCK>(own, combine);
    }
};

template <typename By, typename Combine>
__global__ void reduce_blocks(float *of_block, const float *__restrict__ in, size_t n, float own)
{
#pragma unroll 4
    for (size_t i = thread_index(); i < n; i += gridDim.x * BLOCK)
        own = Combine{}(own, in[i]);
    own = By::reduce(own, Combine{});
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = own;
}

template <typename By>
__global__ void exponentiate(float *__restrict__ y, const float *__restrict__ x,
                             const float *__restrict__ maxima, size_t n)
{
    float most = By::reduce(threadIdx.x < gridDim.x ? maxima[threadIdx.x] : -FLT_MAX, Max{});
#pragma unroll 4
    for (size_t i = thread_index(); i < n; i += gridDim.x * BLOCK)
        y[i] = __expf(x[i] - most); // expect(unfused,shuffle): repeated-traffic
}

template <typename By> __global__ void divide(float *y, const float *__restrict__ sums, size_t n)
{
    float scale = 1 / By::reduce(threadIdx.x < gridDim.x ? sums[threadIdx.x] : 0, Sum{});
#pragma unroll 4
    for (size_t i = thread_index(); i < n; i += gridDim.x * BLOCK)
        y[i] *= scale;
}

static int blocks_of(size_t n)
{
    return std::min<size_t>(blocks_for(n, 4 * BLOCK), MOST_BLOCKS);
}

// One kernel for each operation of the formula: four reads and two writes of the whole vector.
template <typename By> static void softmax_unfused(float *y, const float *x, size_t n)
{
    DeviceArray<float> maxima(MOST_BLOCKS), sums(MOST_BLOCKS);
    int blocks = blocks_of(n);
    while (stopwatch.kernels()) {
        reduce_blocks<By, Max><<<blocks, BLOCK>>>(maxima.data, x, n, -FLT_MAX);
        exponentiate<By><<<blocks, BLOCK>>>(y, x, maxima.data, n);
        reduce_blocks<By, Sum><<<blocks, BLOCK>>>(sums.data, y, n, 0);
        divide<By><<<blocks, BLOCK>>>(y, sums.data, n);
        CHECK(cudaGetLastError());
    }
}

// The largest value so far, and the sum of exp(x - most). A larger value rescales the sum, so one
// pass finds both.
struct alignas(8) Running {
    float most = -FLT_MAX, sum = 0;

    __device__ void raise_to(float value)
    {
        float raised = fmaxf(most, value);
        sum *= __expf(most - raised);
        most = raised;
    }

    __device__ void merge_across_block()
    {
        raise_to(block_reduce<BLOCK>(most, Max{}));
        sum = block_reduce<BLOCK>(sum);
    }
};

__global__ void measure_online(Running *of_block, const float *__restrict__ x, size_t n)
{
    Running own;
#pragma unroll 2
    for (size_t i = thread_index(); i < n / 4; i += gridDim.x * BLOCK) {
        float4 v = reinterpret_cast<const float4 *>(x)[i];
        own.raise_to(fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)));
        own.sum += __expf(v.x - own.most) + __expf(v.y - own.most) + __expf(v.z - own.most) +
                   __expf(v.w - own.most);
    }
    if (size_t tail = n / 4 * 4 + thread_index(); tail < n) {
        own.raise_to(x[tail]);
        own.sum += __expf(x[tail] - own.most);
    }
    own.merge_across_block();
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = own;
}

__global__ void normalise(float *__restrict__ y, const float *__restrict__ x,
                          const Running *__restrict__ of_block, size_t n)
{
    Running all = threadIdx.x < gridDim.x ? of_block[threadIdx.x] : Running{};
    all.merge_across_block();
    auto share = [most = all.most, scale = 1 / all.sum](float v) {
        return __expf(v - most) * scale;
    };
#pragma unroll 2
    for (size_t i = thread_index(); i < n / 4; i += gridDim.x * BLOCK) {
        float4 v = reinterpret_cast<const float4 *>(x)[i];
        reinterpret_cast<float4 *>(y)[i] = {share(v.x), share(v.y), share(v.z), share(v.w)};
    }
    if (size_t tail = n / 4 * 4 + thread_index(); tail < n)
        y[tail] = share(x[tail]);
}

// Two reads and one write.
static void softmax_online(float *y, const float *x, size_t n)
{
    DeviceArray<Running> of_block(MOST_BLOCKS);
    while (stopwatch.kernels()) {
        measure_online<<<blocks_of(n), BLOCK>>>(of_block.data, x, n);
        normalise<<<blocks_of(n), BLOCK>>>(y, x, of_block.data, n);
        CHECK(cudaGetLastError());
    }
}

using Method = void (*)(float *, const float *, size_t);

static bool softmax(Method method, int n)
{
    // exp(100) overflows a float, so a variant that forgot the maximum would fail.
    std::vector<float> x = exact_values(1, n), y(n);
    for (float &value : x)
        value = 100 + 8 * value;

    stopwatch.count_work(2.0 * n * sizeof(float), "bytes");
    while (stopwatch.end_to_end()) {
        DeviceArray<float> device_x(x), device_y(n);
        method(device_y.data, device_x.data, n);
        device_y.copy_to(y);
    }

    double sum = 0;
    for (double value : x)
        sum += std::exp(value);
    return all_right(
        n, 8, [&](size_t i) { return std::fabs(y[i] * sum / std::exp(double{x[i]}) - 1) < 1e-4; });
}

int main(int argc, char **argv)
{
    const Workload workload{
        "softmax", "The softmax of a vector", {"elements", 1, 1 << 20, 1 << 20, 1 << 28}};
    const Variant<Method> variants[] = {
        {"unfused", softmax_unfused<ByTree>, "Four passes, with trees in shared memory"},
        {"shuffle", softmax_unfused<ByShuffles>, "The same passes, with warp reductions"},
        {"online", softmax_online, "Two passes: a running maximum rescales the sum"},
    };
    return run_workload(argc, argv, workload, variants, softmax);
}
