// Infinities and NaNs. A case with no finding prints the wanted result.
#include <cfloat>
#include <cmath>
#include <cuda_fp16.h>
#include <mma.h>

#include "cases.cuh"

constexpr int COUNT = 256;

// `in` holds 0, 1, 2..., and `out` zeros.
template <class Launch> static void run(int index, float wanted, Launch launch)
{
    float host[COUNT], *in, *out;
    for (int i = 0; i < COUNT; i++)
        host[i] = i;
    CHECK(cudaMalloc(&in, sizeof host));
    CHECK(cudaMalloc(&out, sizeof host));
    CHECK(cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(out, 0, sizeof host));
    launch(in, out);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost));
    bool is_right = host[index] == wanted || fabsf(host[index] / wanted - 1) < 0.01f;
    printf("%s\n", is_right ? "right" : "wrong");
    CHECK(cudaFree(in));
    CHECK(cudaFree(out));
}

#define KERNEL(name, threads, index, wanted)                                                       \
    __global__ void name##_kernel(const float *in, float *out);                                    \
    CASE(name)                                                                                     \
    {                                                                                              \
        run(index, wanted, [](float *in, float *out) { name##_kernel<<<1, threads>>>(in, out); }); \
    }                                                                                              \
    __device__ void name##_body(float x, const float *in, float *out, int i);                      \
    __global__ void name##_kernel(const float *in, float *out)                                     \
    {                                                                                              \
        name##_body(in[threadIdx.x], in, out, threadIdx.x);                                        \
    }                                                                                              \
    __device__ void name##_body(float x, const float *in, float *out, int i)

template <class T> __device__ T warp_sum(T value)
{
    for (int d = 16; d; d /= 2)
        value += __shfl_xor_sync(~0u, value, d);
    return value;
}

__device__ float warp_max(float value)
{
    for (int d = 16; d; d /= 2)
        value = fmaxf(value, __shfl_xor_sync(~0u, value, d));
    return value;
}

KERNEL(half_squares, 32, 3, 1)
{
    __half value = i == 3 ? 300 : 1;
    __half squares = value * value; // warning: non-finite
    out[i] = float(value) * rsqrtf(warp_sum(squares));
}

KERNEL(half_squares_mended, 32, 3, 1)
{
    float value = __half(i == 3 ? 300 : 1);
    out[i] = __half(value * rsqrtf(warp_sum(value * value)));
}

KERNEL(upper_half_of_a_pair, 32, 31, 0)
{
    __half2 pair = __floats2half2_rn(1, x * 10);
    pair = __hmul2(pair, pair); // warning: non-finite
    out[i] = __high2float(pair);
}

KERNEL(half_product_is_clamped, 32, 31, 1000)
{
    __half value = x * 10;
    out[i] = __hmin(value * value, 1000);
}

KERNEL(upper_lanes_of_a_reduction_overflow, 32, 0, 40031)
{
    __half sum = i == 31 ? 40000 : 1;
    for (int d = 16; d; d /= 2)
        sum += __shfl_down_sync(~0u, sum, d);
    if (i == 0)
        *out = sum;
}

KERNEL(conversion_to_half, 32, 0, 0)
{
    ((__half *)out)[i] = __float2half(x * 10000); // warning: non-finite
}

KERNEL(atomic_half_sum, 32, 0, 0)
{
    atomicAdd((__half *)out, __half(x * 1000)); // warning: non-finite
}

KERNEL(half_accumulators, 32, 0, 0)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, __half, row_major> a;
    fragment<matrix_b, 16, 16, 16, __half, row_major> b;
    fragment<accumulator, 16, 16, 16, __half> c;
    fill_fragment(a, in[100]);
    fill_fragment(b, in[100]);
    fill_fragment(c, 0);
    mma_sync(c, a, b, c); // warning: non-finite
    store_matrix_sync((__half *)out, c, 16, mem_row_major);
}

KERNEL(softmax, 32, 31, 0.98f)
{
    float e = expf(x * 4); // warning: non-finite
    out[i] = e / warp_sum(e);
}

KERNEL(softmax_mended, 32, 31, 0.98f)
{
    float e = expf(x * 4 - warp_max(x * 4));
    out[i] = e / warp_sum(e);
}

KERNEL(huge_exponent, 1, 0, 0)
{
    *out = expf(in[250]); // warning: non-finite
}

KERNEL(double_exponential, 1, 0, 0)
{
    *(double *)out = exp(in[250] * 4.0); // warning: non-finite
}

KERNEL(masked_softmax, 32, 0, 1)
{
    float score = i > 0 ? -INFINITY : x;
    out[32 + i] = score * 0.5f;
    float e = expf(score - warp_max(score));
    out[i] = e / warp_sum(e);
}

KERNEL(masks_that_overflow, 32, 1, -INFINITY)
{
    out[i] = (i > 0 ? -FLT_MAX : x) * in[2];
    out[32 + i] = __half(i > 0 ? -1e9f : x);
}

KERNEL(row_is_all_masked, 32, 0, 0)
{
    float score = x >= 0 ? -INFINITY : x;
    float e = expf(score - warp_max(score)); // warning: non-finite
    out[i] = e / warp_sum(e);
}

KERNEL(row_is_all_masked_mended, 32, 0, 0)
{
    float score = x >= 0 ? -INFINITY : x, most = warp_max(score);
    float e = expf(score - (most == -INFINITY ? 0 : most)), sum = warp_sum(e);
    out[i] = most == -INFINITY ? 0 : e / sum;
}

KERNEL(sigmoid_beside_a_constant, 256, 255, INFINITY)
{
    float y = 1 / (1 + expf(x));
    out[i] = y > 0 ? y : INFINITY;
}

KERNEL(selected_away, 32, 0, INFINITY)
{
    float y = 1 / x;
    out[i] = y < 10 ? y : INFINITY;
    out[32 + i] = fminf(y, in[5] > 0 ? INFINITY : 0);
}

KERNEL(zero_by_zero, 32, 0, 0)
{
    out[i] = x / in[i % 16]; // warning: non-finite
}

KERNEL(zero_by_zero_mended, 32, 0, 0)
{
    out[i] = in[i % 16] != 0 ? x / in[i % 16] : 0;
}

KERNEL(logarithm_of_zero, 32, 1, 0)
{
    out[i] = -logf(x); // warning: non-finite
}

KERNEL(logarithm_of_zero_mended, 32, 0, 87.3f)
{
    out[i] = -logf(fmaxf(x, FLT_MIN));
}

KERNEL(double_logarithm_of_a_negative_number, 1, 0, 0)
{
    *out = log(x - 3.0); // warning: non-finite
}

KERNEL(fractional_power, 1, 0, 0)
{
    *out = powf(x - 3, in[3] / 2); // warning: non-finite
}

KERNEL(through_shared_memory_to_another_warp, 64, 0, 0)
{
    __shared__ float roots[64];
    roots[i] = sqrtf(62 - x); // warning: non-finite
    __syncthreads();
    if (i == 0)
        *out = roots[63] + 1;
}

KERNEL(unread_in_shared_memory, 64, 0, 1)
{
    __shared__ float roots[64];
    roots[i] = sqrtf(62 - x);
    __syncthreads();
    if (i == 0)
        *out = roots[int(in[61])];
}

__device__ __noinline__ float twice(float x)
{
    return 2 * x;
}

KERNEL(through_a_call_and_an_atomic, 32, 0, 0)
{
    float y = rsqrtf(x); // warning: non-finite
    atomicAdd(out, twice(y));
}

__global__ void square(float *x)
{
    *x = *x * *x + 2; // warning: non-finite in late_launch
}

__global__ void centre(float *x)
{
    x[1] = -x[0] - x[2] * -x[0];
}

CASE(late_launch)
{
    run(0, 0, [](float *, float *out) {
        for (int step = 0; step < 9; step++)
            square<<<1, 1>>>(out);
        centre<<<1, 1>>>(out);
    });
}

__global__ void to_surface(cudaSurfaceObject_t surface, float first)
{
    float y = 1 / (first + threadIdx.x); // warning: non-finite in surface
    surf2Dwrite(y, surface, threadIdx.x * sizeof y, 0);
}

static void write_surface(float first)
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaSurfaceObject_t surface;
    CHECK(cudaMallocArray(&resource.res.array.array, &format, 32, 1, cudaArraySurfaceLoadStore));
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    run(0, 0, [=](float *, float *) { to_surface<<<1, 32>>>(surface, first); });
    CHECK(cudaDestroySurfaceObject(surface));
    CHECK(cudaFreeArray(resource.res.array.array));
}

CASE(surface)
{
    write_surface(-5);
}

CASE(finite_surface)
{
    write_surface(1);
}

// Its own infinity goes out, but is lost from sight when the constant is stored.
KERNEL(beside_the_same_constant, 32, 0, INFINITY)
{
    __shared__ float made[32], given[32];
    made[i] = 1 / x;
    __syncthreads();
    given[i] = INFINITY;
    __syncthreads();
    out[i] = fminf(made[i], given[31 - i]) * 2;
}
