// Tensor-core instructions against products on the host. The inputs are small integers, so every
// order of summation gives the same result.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>
#include <random>
#include <type_traits>

#include "checks.cuh"

using namespace nvcuda::wmma;

constexpr int STRIDE = 48, SIZE = 32 * STRIDE;
static std::mt19937 generator(6);

template <typename T> static void fill(T *items, int count = SIZE)
{
    for (int i = 0; i < count; i++)
        items[i] = T(float(int(generator() % 9) - (std::is_unsigned_v<T> ? 0 : 4)));
}

template <typename Layout> static int at(int row, int column)
{
    return std::is_same_v<Layout, row_major> ? row * STRIDE + column : column * STRIDE + row;
}

template <int M, int N, int K, typename Precision, typename A, typename B, typename In,
          typename Out>
__global__ void product(const In *a, const In *b, const Out *c, Out *d, bool c_is_row_major)
{
    fragment<matrix_a, M, N, K, Precision, A> x;
    fragment<matrix_b, M, N, K, Precision, B> y;
    fragment<accumulator, M, N, K, Out> sum;
    load_matrix_sync(x, a, STRIDE);
    load_matrix_sync(y, b, STRIDE);
    load_matrix_sync(sum, c, STRIDE, c_is_row_major ? mem_row_major : mem_col_major);
    mma_sync(sum, x, y, sum);
    store_matrix_sync(d, sum, STRIDE, c_is_row_major ? mem_col_major : mem_row_major);
}

template <int M, int N, int K, typename In, typename Out, typename Precision, typename A,
          typename B>
static void check_layout()
{
    using C = A;
    using D = std::conditional_t<std::is_same_v<C, row_major>, col_major, row_major>;
    Buffer<In> a(SIZE), b(SIZE);
    Buffer<Out> c(SIZE), d(SIZE);
    fill(a.items), fill(b.items), fill(c.items);
    product<M, N, K, Precision, A, B>
        <<<1, 32>>>(a.items, b.items, c.items, d.items, std::is_same_v<C, row_major>);
    finish();
    for (int row = 0; row < 32; row++) {
        for (int column = 0; column < 32; column++) {
            float sum = c[at<C>(row, column)];
            for (int k = 0; k < K; k++)
                sum += float(a[at<A>(row, k)]) * float(b[at<B>(k, column)]);
            EXPECT(float(d[at<D>(row, column)]) == (row < M && column < N ? sum : 0));
        }
    }
}

template <int M, int N, int K, typename In, typename Out, typename Precision = In>
static void check_shape()
{
    check_layout<M, N, K, In, Out, Precision, row_major, col_major>();
    check_layout<M, N, K, In, Out, Precision, col_major, row_major>();
}

template <typename In, typename Out> static void check_shapes()
{
    check_shape<16, 16, 16, In, Out>();
    check_shape<32, 8, 16, In, Out>();
    check_shape<8, 32, 16, In, Out>();
}

// A tile goes through shared memory, in and out.
template <int PADDING, int ROWS_FILLED = 16> __global__ void staged(const half *a, float *d)
{
    __shared__ alignas(32) half tile[16][64 + PADDING];
    __shared__ alignas(32) float sums[16][32 + PADDING];
    for (int i = threadIdx.x; i < ROWS_FILLED * 64; i += 32)
        tile[i / 64][i % 64] = a[i];
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> x;
    fragment<matrix_b, 16, 16, 16, half, row_major> y;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(x, &tile[0][0], 64 + PADDING);
    load_matrix_sync(y, &tile[0][16], 64 + PADDING); // @unwritten
    mma_sync(sum, x, y, sum);
    store_matrix_sync(&sums[0][0], sum, 32 + PADDING, mem_row_major);
    __syncwarp();
    d[threadIdx.x] = sums[3][threadIdx.x % 16];
}

static void check_staged(void (*kernel)(const half *, float *))
{
    Buffer<half> a(SIZE);
    Buffer<float> d(32);
    fill(a.items);
    kernel<<<1, 32>>>(a, d);
    finish();
    for (int column = 0; column < 16; column++) {
        float sum = 0;
        for (int k = 0; k < 16; k++)
            sum += float(a[3 * 64 + k]) * float(a[k * 64 + 16 + column]);
        EXPECT(d[column] == sum);
    }
}

// D (16x8) = A (16x16) * B (16x8), all row-major, as hand-written kernels do it.
__global__ void by_hand(const half *a, const half *b, float *d, half *round_trip)
{
    __shared__ alignas(16) half left[16][24], right[16][8], copy[16][24];
    unsigned lane = threadIdx.x, x[4], y[2];
    for (int i = lane; i < 256; i += 32)
        left[i / 16][i % 16] = a[i];
    for (int i = lane; i < 128; i += 32)
        right[i / 8][i % 8] = b[i];
    __syncwarp();
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "l"(__cvta_generic_to_shared(&left[lane % 16][lane / 16 * 8]))
                 : "memory");
    // Only the first 16 lanes' addresses count.
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.b16 {%0,%1}, [%2];"
                 : "=r"(y[0]), "=r"(y[1])
                 : "l"(lane < 16 ? right[lane] : nullptr)
                 : "memory");
    float *own = d + lane / 4 * 8 + lane % 4 * 2;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
                 "{%8,%9}, {%10,%10,%10,%10};"
                 : "=f"(own[0]), "=f"(own[1]), "=f"(own[64]), "=f"(own[65])
                 : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]), "f"(1.0f));
    for (unsigned &part : x)
        asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(part));
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.b16 [%4], {%0,%1,%2,%3};" ::"r"(x[0]),
                 "r"(x[1]), "r"(x[2]), "r"(x[3]), "l"(&copy[lane % 16][lane / 16 * 8])
                 : "memory");
    __syncwarp();
    for (int i = lane; i < 256; i += 32)
        round_trip[i] = copy[i / 16][i % 16];
}

static void check_by_hand()
{
    Buffer<half> a(256), b(128), round_trip(256);
    Buffer<float> d(128);
    fill(a.items, 256), fill(b.items, 128);
    by_hand<<<1, 32>>>(a, b, d, round_trip);
    finish();
    for (int i = 0; i < 128; i++) {
        float sum = 1;
        for (int k = 0; k < 16; k++)
            sum += float(a[i / 8 * 16 + k]) * float(b[k * 8 + i % 8]);
        EXPECT(d[i] == sum);
    }
    EXPECT(memcmp(a.items, round_trip.items, 512) == 0);
}

// Each line of A and of B is 32 bytes, whatever the type; the lanes read it as the PTX ISA says.
#define BY_WORDS(name, instruction)                                                                \
    __global__ void name(const unsigned *a, const unsigned *b, unsigned *d)                        \
    {                                                                                              \
        unsigned word = threadIdx.x / 4 * 8 + threadIdx.x % 4, *own = d + 2 * threadIdx.x;         \
        asm volatile("mma.sync.aligned." instruction                                               \
                     " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%10,%10,%10};"                  \
                     : "=r"(own[0]), "=r"(own[1]), "=r"(own[64]), "=r"(own[65])                    \
                     : "r"(a[word]), "r"(a[word + 64]), "r"(a[word + 4]), "r"(a[word + 68]),       \
                       "r"(b[word]), "r"(b[word + 4]), "r"(0));                                    \
    }

BY_WORDS(of_bf16, "m16n8k16.row.col.f32.bf16.bf16.f32")
BY_WORDS(of_tf32, "m16n8k8.row.col.f32.tf32.tf32.f32")
BY_WORDS(of_bytes, "m16n8k32.row.col.satfinite.s32.s8.u8.s32")
BY_WORDS(of_fp8, "m16n8k32.row.col.f32.e4m3.e5m2.f32")

template <typename A, typename B, typename D>
static void check_by_words(void (*kernel)(const unsigned *, const unsigned *, unsigned *))
{
    constexpr int K = 32 / sizeof(A);
    Buffer<A> a(16 * K);
    Buffer<B> b(8 * K);
    Buffer<D> d(128);
    fill(a.items, 16 * K), fill(b.items, 8 * K);
    kernel<<<1, 32>>>((unsigned *)a.items, (unsigned *)b.items, (unsigned *)d.items);
    finish();
    for (int i = 0; i < 128; i++) {
        float sum = 0;
        for (int k = 0; k < K; k++)
            sum += float(a[i / 8 * K + k]) * float(b[i % 8 * K + k]);
        EXPECT(d[i] == sum);
    }
}

__global__ void load_tile(const half *a, float *d, int lanes)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> x;
    if (threadIdx.x >= lanes)
        return;
    load_matrix_sync(x, a, 16); // @load
    d[threadIdx.x] = x.x[0];
}

int main(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "unwritten") == 0) {
        check_staged(staged<8, 15>);
        return 0;
    }
    if (count > 1) {
        bool is_short = strcmp(arguments[1], "short") == 0;
        Buffer<half> a(is_short ? 240 : 256);
        Buffer<float> d(32);
        load_tile<<<1, 32>>>(a, d, is_short ? 32 : 16);
        finish();
        return 0;
    }
    check_shapes<half, float>();
    check_shapes<half, half>();
    check_shapes<nv_bfloat16, float>();
    check_shapes<signed char, int>();
    check_shape<16, 16, 16, unsigned char, int>();
    check_shape<16, 16, 8, float, float, precision::tf32>();
    check_shape<8, 8, 4, double, double>();
    check_staged(staged<0>);
    check_staged(staged<8>);
    check_by_hand();
    check_by_words<nv_bfloat16, nv_bfloat16, float>(of_bf16);
    check_by_words<float, float, float>(of_tf32);
    check_by_words<signed char, unsigned char, int>(of_bytes);
    check_by_words<__nv_fp8_e4m3, __nv_fp8_e5m2, float>(of_fp8);
    return verdict();
}
