// Kernels written from the descriptions of published hardware measurements, whose figures are in
// tests/fixtures/published-counts.json. Most run a part of the published grid: every block costs
// the same, so the test scales the counts.
#include <initializer_list>

#include "checks.cuh"

#define KERNEL extern "C" __global__ void

__device__ int thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

KERNEL aos_double3(const double3 *in, double3 *out)
{
    double3 record = in[thread_number()];
    out[thread_number()] = make_double3(record.x + 1, record.y + 1, record.z + 1);
}

KERNEL flat_double(const double *in, double *out)
{
    out[thread_number()] = in[thread_number()] + 1;
}

#define STRIDED_READ(stride)                                                                       \
    KERNEL strided_read_##stride(const float *in, float *out)                                      \
    {                                                                                              \
        out[thread_number()] = in[stride * thread_number()];                                       \
    }
STRIDED_READ(1)
STRIDED_READ(2)
STRIDED_READ(4)
STRIDED_READ(8)
STRIDED_READ(16)
STRIDED_READ(32)
STRIDED_READ(64)

constexpr int SIDE = 128;

template <typename T, int Row, int Step, bool StoresColumns>
__device__ void transpose(const T *in, T *out)
{
    __shared__ T tile[32][Row];
    int x = threadIdx.x;
    for (int r = threadIdx.y; r < 32; r += Step)
        (StoresColumns ? tile[x][r] : tile[r][x]) =
            in[(32 * blockIdx.y + r) * SIDE + 32 * blockIdx.x + x];
    __syncthreads();
    for (int r = threadIdx.y; r < 32; r += Step)
        out[(32 * blockIdx.x + r) * SIDE + 32 * blockIdx.y + x] =
            StoresColumns ? tile[r][x] : tile[x][r];
}

#define TRANSPOSE(name, T, ...)                                                                    \
    KERNEL name(const T *in, T *out)                                                               \
    {                                                                                              \
        transpose<T, __VA_ARGS__>(in, out);                                                        \
    }
TRANSPOSE(transpose_tile32, float, 32, 8, false)
TRANSPOSE(transpose_tile33, float, 33, 8, false)
TRANSPOSE(transpose_1024_tile32, float, 32, 32, false)
TRANSPOSE(transpose_1024_tile33, float, 33, 32, false)
TRANSPOSE(transpose_f64_col_store, double, 32, 32, true)
TRANSPOSE(transpose_f64_col_load, double, 32, 32, false)
TRANSPOSE(transpose_f64_padded, double, 33, 32, true)

KERNEL transpose_f64_strided_read(const double *in, double *out)
{
    int x = thread_number(), y = blockIdx.y * 32 + threadIdx.y;
    out[y * SIDE + x] = in[x * SIDE + y];
}

KERNEL transpose_f64_strided_write(const double *in, double *out)
{
    int x = thread_number(), y = blockIdx.y * 32 + threadIdx.y;
    out[x * SIDE + y] = in[y * SIDE + x];
}

#define SHARED_COLUMN(name, row, column)                                                           \
    KERNEL name(const float *in, float *out)                                                       \
    {                                                                                              \
        __shared__ float tile[32][row];                                                            \
        int x = threadIdx.x, y = threadIdx.y;                                                      \
        tile[x][column] = in[y * 32 + x];                                                          \
        __syncthreads();                                                                           \
        out[y * 32 + x] = tile[x][column];                                                         \
    }
SHARED_COLUMN(shared_column_32, 32, y)
SHARED_COLUMN(shared_column_33, 33, y)
SHARED_COLUMN(shared_column_xor, 32, x ^ y)

#define FLOAT4_ROUNDTRIP(blocks)                                                                   \
    KERNEL float4_roundtrip_##blocks(const float4 *in, float4 *out)                                \
    {                                                                                              \
        __shared__ float4 slots[128];                                                              \
        slots[threadIdx.x] = in[thread_number()];                                                  \
        __syncthreads();                                                                           \
        out[thread_number()] = slots[threadIdx.x];                                                 \
    }
FLOAT4_ROUNDTRIP(1)
FLOAT4_ROUNDTRIP(128)
FLOAT4_ROUNDTRIP(16384)

KERNEL atomic_one_address(const float *in, float *out)
{
    atomicAdd(out, in[thread_number()]);
}

#define WIDE_LOAD(name, T, element, is_active)                                                     \
    KERNEL name(const T *in, T *out)                                                               \
    {                                                                                              \
        __shared__ T slots[32];                                                                    \
        unsigned t = threadIdx.x;                                                                  \
        slots[t] = in[t];                                                                          \
        __syncthreads();                                                                           \
        if (is_active)                                                                             \
            out[t] = slots[element];                                                               \
    }
WIDE_LOAD(lds64_linear, uint2, t, true)
WIDE_LOAD(lds64_pairs, uint2, t / 2, true)
WIDE_LOAD(lds128_lanes_15_16, uint4, 4, t == 15 || t == 16)
WIDE_LOAD(lds128_lanes_0_15, uint4, 4, t == 0 || t == 15)
WIDE_LOAD(lds128_pairs, uint4, t / 8 * 2 + t / 2 % 2, true)
WIDE_LOAD(lds128_mixed_pairs, uint4, t / 8 * 2 + (t < 16 ? t / 2 : t) % 2, true)
WIDE_LOAD(lds128_merged_conflict, uint4, t / 16 * 4 + t / 8 % 2 + t / 4 % 2 * 8, true)

constexpr int DEPTH = 4096;

KERNEL sgemm_tile32(const float *in, float *out)
{
    __shared__ float a[32][32], b[32][32];
    int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int start = 0; start < DEPTH; start += 32) {
        a[y][x] = in[y * DEPTH + start + x];
        b[y][x] = in[(start + y) * 32 + x];
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    out[y * 32 + x] += sum;
}

constexpr int IMAGE = 1024;

template <typename T> __device__ void sobel(const uchar4 *in, uchar4 *out)
{
    int x = thread_number(), y = blockIdx.y * blockDim.y + threadIdx.y;
    T vertical = 0, horizontal = 0;
    for (int j = -1; j <= 1; j++) {
        for (int i = -1; i <= 1; i++) {
            bool is_inside = x + i >= 0 && x + i < IMAGE && y + j >= 0 && y + j < IMAGE;
            T value = is_inside ? *(volatile unsigned char *)&in[(y + j) * IMAGE + x + i].x : 0;
            vertical -= value * j * (i ? 1 : 2);
            horizontal -= value * i * (j ? 1 : 2);
        }
    }
    if (vertical / 9 > 24 || horizontal / 9 > 24)
        out[y * IMAGE + x] = make_uchar4(255, 255, 255, 255);
}

KERNEL sobel_float(const uchar4 *in, uchar4 *out)
{
    sobel<float>(in, out);
}

KERNEL sobel_double(const uchar4 *in, uchar4 *out)
{
    sobel<double>(in, out);
}

#define REDUCTION(name, steps, element, is_active)                                                 \
    KERNEL name(int *in, int *out)                                                                 \
    {                                                                                              \
        int t = threadIdx.x, *own = in + 512 * blockIdx.x;                                         \
        for (steps) {                                                                              \
            if (is_active)                                                                         \
                own[element] += own[element + s];                                                  \
            __syncthreads();                                                                       \
        }                                                                                          \
        if (t == 0)                                                                                \
            out[blockIdx.x] = own[0];                                                              \
    }
REDUCTION(reduce_global_modulo, int s = 1; s < 512; s *= 2, t, t % (2 * s) == 0)
REDUCTION(reduce_global_packed, int s = 1; s < 512; s *= 2, 2 * s * t, 2 * s * t < 512)
REDUCTION(reduce_global_halving, int s = 256; s > 0; s /= 2, t, t < s)

static void *source, *destination;

template <typename In, typename Out> void launch(void (*kernel)(In *, Out *), dim3 grid, dim3 block)
{
    kernel<<<grid, block>>>((In *)source, (Out *)destination);
    finish();
}

int main()
{
    Buffer<uchar4> in(IMAGE * IMAGE), out(IMAGE * IMAGE);
    source = in.items;
    destination = out.items;
    for (int i = 0; i < IMAGE * IMAGE; i++)
        in[i].x = i % 256;
    for (auto kernel : {sobel_float, sobel_double})
        launch(kernel, dim3(64, 64), dim3(16, 16));
    EXPECT(out[5 * IMAGE + 255].x == 255 && out[5 * IMAGE + 100].x == 0);

    launch(aos_double3, 4, 256);
    launch(flat_double, 4, 256);
    for (auto kernel : {strided_read_1, strided_read_2, strided_read_4, strided_read_8,
                        strided_read_16, strided_read_32, strided_read_64})
        launch(kernel, 4, 256);
    for (auto kernel : {transpose_tile32, transpose_tile33})
        launch(kernel, dim3(4, 4), dim3(32, 8));
    for (auto kernel : {transpose_1024_tile32, transpose_1024_tile33, shared_column_32,
                        shared_column_33, shared_column_xor})
        launch(kernel, dim3(4, 4), dim3(32, 32));
    for (auto kernel : {transpose_f64_col_store, transpose_f64_col_load, transpose_f64_padded,
                        transpose_f64_strided_read, transpose_f64_strided_write})
        launch(kernel, dim3(4, 4), dim3(32, 32));
    launch(float4_roundtrip_1, 1, 128);
    for (auto kernel : {float4_roundtrip_128, float4_roundtrip_16384})
        launch(kernel, 4, 128);
    launch(atomic_one_address, 4, 32);
    for (auto kernel : {lds64_linear, lds64_pairs})
        launch(kernel, 1, 32);
    for (auto kernel : {lds128_lanes_15_16, lds128_lanes_0_15, lds128_pairs, lds128_mixed_pairs,
                        lds128_merged_conflict})
        launch(kernel, 1, 32);
    launch(sgemm_tile32, 1, dim3(32, 32));
    for (auto kernel : {reduce_global_modulo, reduce_global_packed, reduce_global_halving})
        launch(kernel, 4, 512);
    return verdict();
}
