// Accesses outside their objects, indices that wrap, grids that fall short, and faults.
#include <cassert>
#include <cmath>

#include "support.cuh"

__global__ void unguarded(float *out)
{
    out[INDEX] = 1; // error: out-of-bounds
}

CASE(out_of_bounds__tail)
{
    Buffer<float> out(1000);
    unguarded<<<4, 256>>>(out);
    LAUNCHED();
}

__global__ void fill(float *out, int n)
{
    int i = INDEX;
    if (i < n)
        out[i] = 1;
}

CASE(out_of_bounds__guarded)
{
    Buffer<float> out(1000);
    fill<<<4, 256>>>(out, 1000);
    LAUNCHED();
}

__global__ void differences(float *out, const float *in)
{
    int i = INDEX;
    out[i] = in[i] - in[i - 1]; // error: out-of-bounds
}

CASE(out_of_bounds__before_the_start)
{
    Buffer<float> out(256), in(256);
    differences<<<1, 256>>>(out, in);
    LAUNCHED();
}

__global__ void far_off(float *small, int index)
{
    small[index] = 1; // error: out-of-bounds
}

CASE(out_of_bounds__in_another_allocation)
{
    Buffer<float> small(256), large(1 << 16);
    far_off<<<1, 1>>>(small, large.data - small.data + 5);
    LAUNCHED();
}

__global__ void at_distance(float *base, ptrdiff_t distance)
{
    base[distance] = 1;
}

// Programs do pass a second buffer as its distance from the first, and shift pointers on the host.
CASE(out_of_bounds__distance_between_allocations)
{
    Buffer<float> first(256), second(1 << 16);
    at_distance<<<1, 1>>>(first, second.data - first.data);
    fill<<<1, 256>>>(second.data + 1000, 256);
    LAUNCHED();
}

__global__ void two_tiles(int *out)
{
    __shared__ int keys[32], values[64];
    values[threadIdx.x] = 0;
    __syncthreads();
    keys[threadIdx.x] = threadIdx.x; // error: out-of-bounds
    __syncthreads();
    out[threadIdx.x] = keys[63 - threadIdx.x] + values[63 - threadIdx.x];
}

CASE(out_of_bounds__shared_neighbour)
{
    Buffer<int> out(64);
    two_tiles<<<1, 64>>>(out);
    LAUNCHED();
}

__device__ __noinline__ int element(const int *array, int index)
{
    return array[index]; // error: out-of-bounds
}

__global__ void through_a_call(int *out)
{
    __shared__ int keys[32], values[32];
    keys[threadIdx.x] = values[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = element(keys, threadIdx.x + 1) + values[31 - threadIdx.x];
}

CASE(out_of_bounds__shared_in_a_callee)
{
    Buffer<int> out(32);
    through_a_call<<<1, 32>>>(out);
    LAUNCHED();
}

__global__ void ping_pong(int *out, int steps)
{
    __shared__ int first[64], second[64];
    int *from = first, *to = second;
    from[threadIdx.x] = threadIdx.x;
    for (int step = 0; step < steps; step++) {
        __syncthreads();
        to[threadIdx.x] = from[63 - threadIdx.x];
        int *swapped = from;
        from = to;
        to = swapped;
    }
    out[threadIdx.x] = from[threadIdx.x];
}

CASE(out_of_bounds__swapped_shared_pointers)
{
    Buffer<int> out(64);
    ping_pong<<<1, 64>>>(out, 7);
    LAUNCHED();
}

__global__ void dynamic_tile(int *out)
{
    extern __shared__ int tile[];
    tile[threadIdx.x] = threadIdx.x; // error: out-of-bounds
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

CASE(out_of_bounds__dynamic_size_in_elements)
{
    Buffer<int> out(64);
    dynamic_tile<<<1, 64, 64>>>(out);
    LAUNCHED();
}

__global__ void two_arrays(int *out, int count, int pick)
{
    int first[8], second[8];
    for (int i = 0; i < count; i++)
        first[i] = second[i] = i + threadIdx.x;
    out[threadIdx.x] = first[pick] + second[pick]; // error: out-of-bounds
}

CASE(out_of_bounds__local_neighbour)
{
    Buffer<int> out(32);
    two_arrays<<<1, 32>>>(out, 8, 8);
    LAUNCHED();
}

__device__ __noinline__ int around(const int *middle, int offset)
{
    return middle[offset];
}

__global__ void inner_pointers(int *out, int count, int offset)
{
    int first[8], second[8];
    for (int i = 0; i < count; i++)
        first[i] = second[i] = i + threadIdx.x;
    out[threadIdx.x] = around(second + 4, -offset) + around(second + 4, offset - 1) + first[offset];
    out[threadIdx.x] += sinf(1e9f * offset);
}

CASE(out_of_bounds__inside_local_arrays)
{
    Buffer<int> out(32);
    inner_pointers<<<1, 32>>>(out, 8, 4);
    LAUNCHED();
}

__constant__ float weights[5];

__global__ void weigh(float *out)
{
    out[threadIdx.x] = weights[threadIdx.x % 6]; // error: out-of-bounds
}

CASE(out_of_bounds__constant)
{
    Buffer<float> out(32);
    weigh<<<1, 32>>>(out);
    LAUNCHED();
}

__global__ void wide_store(float *out)
{
    *reinterpret_cast<double *>(out + 1) = 1; // error: out-of-bounds
}

CASE(out_of_bounds__misaligned)
{
    Buffer<float> out(32);
    wide_store<<<1, 1>>>(out);
    LAUNCHED();
}

__global__ void count_in(int *counter)
{
    atomicAdd(counter, 1); // error: out-of-bounds
}

CASE(out_of_bounds__null)
{
    count_in<<<1, 32>>>(nullptr);
    LAUNCHED();
}

__global__ void too_late(float *out)
{
    out[threadIdx.x] = 1; // error: out-of-bounds
}

// Nothing here is checked or freed, and none of that is reported beside the fault.
CASE(out_of_bounds__freed)
{
    float *kept, *freed;
    CHECK(cudaMalloc(&kept, 128));
    CHECK(cudaMalloc(&freed, 128));
    CHECK(cudaFree(freed));
    too_late<<<1, 32>>>(freed);
    CHECK(cudaGetLastError());
    if (cudaDeviceSynchronize() == cudaErrorIllegalAddress)
        puts("faulted");
}

__global__ void on_the_heap(int count)
{
    volatile int *first = (int *)malloc(16 * sizeof(int));
    volatile int *second = (int *)malloc(16 * sizeof(int));
    second[0] = 0;
    for (int i = 0; i <= count; i++)
        first[i] = i; // error: out-of-bounds
    free((void *)first);
    free((void *)second);
}

CASE(out_of_bounds__device_heap)
{
    on_the_heap<<<1, 1>>>(16);
    LAUNCHED();
}

__global__ void two_faults(float *first, float *second)
{
    first[threadIdx.x] = 1;  // @first-fault
    second[threadIdx.x] = 2; // @second-fault
}

CASE(skipping_bad_accesses)
{
    Buffer<float> first(30), second(28);
    two_faults<<<1, 32>>>(first, second);
    LAUNCHED();
}

// After rapidsai/cudf#10344, at a size that does not wrap.
__global__ void striding(float *out, int n)
{
    int i = INDEX; // note: index-overflow
    while (i < n) {
        out[i] = 1;
        i += blockDim.x * gridDim.x;
    }
}

CASE(index_overflow__stride)
{
    Buffer<float> out(3000);
    striding<<<4, 256>>>(out, 3000);
    LAUNCHED();
}

__global__ void widened_too_late(float *out)
{
    size_t i = INDEX; // note: index-overflow
    out[i] = 1;
}

CASE(index_overflow__widened_too_late)
{
    Buffer<float> out(1024);
    widened_too_late<<<4, 256>>>(out);
    LAUNCHED();
}

__global__ void wide_index(float *out, size_t n)
{
    size_t stride = (size_t)blockDim.x * gridDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride)
        out[i] = 1;
}

CASE(index_overflow__64_bits)
{
    Buffer<float> out(3000);
    wide_index<<<4, 256>>>(out, 3000);
    LAUNCHED();
}

// Only the pages that are touched cost any memory.
static char *huge_buffer()
{
    char *bytes;
    CHECK(cudaMalloc(&bytes, 5ULL << 30));
    return bytes;
}

__global__ void first_column(char *matrix, int width)
{
    int row = INDEX;
    int at = row * width; // error: index-overflow
    matrix[at] = 1;
}

CASE(index_overflow__wraps_negative)
{
    char *matrix = huge_buffer();
    first_column<<<64, 1>>>(matrix, 1 << 26);
    LAUNCHED();
}

__global__ void row_starts(char *matrix, unsigned width)
{
    unsigned at = blockIdx.x * width + threadIdx.x; // error: index-overflow
    matrix[at] = 1;
}

CASE(index_overflow__wraps_in_bounds)
{
    char *matrix = huge_buffer();
    row_starts<<<5, 32>>>(matrix, 1U << 30);
    LAUNCHED();
    CHECK(cudaFree(matrix));
}

__global__ void long_strides(char *bytes, int n, int stride)
{
#pragma unroll 1
    for (int i = INDEX; i < n; i += stride) // error: index-overflow
        bytes[i] = 1;
}

CASE(index_overflow__wraps_in_a_loop)
{
    char *bytes = huge_buffer();
    long_strides<<<2, 32>>>(bytes, 2000000000, 1250000128);
    LAUNCHED();
}

__global__ void hashed(int *table, unsigned multiplier)
{
    atomicAdd(&table[INDEX * multiplier % 1000], 1);
    atomicAdd(&table[INDEX * 2654435761U >> 23], 1);
}

CASE(hashes_wrap_on_purpose)
{
    Buffer<int> table(1000);
    hashed<<<2, 128>>>(table, 1U << 30);
    LAUNCHED();
}

// After CMU-SAFARI/SneakySnake#2.
CASE(short_grid__ceil_of_integers)
{
    const int n = 1000, threads = 256;
    Buffer<float> out(n);
    fill<<<ceil(n / threads), threads>>>(out, n); // error: short-grid
    LAUNCHED();
    std::vector<float> result(n);
    CHECK(cudaMemcpy(result.data(), out, n * sizeof(float), cudaMemcpyDeviceToHost));
}

__global__ void fill_image(float *image, int width, int height)
{
    int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        image[y * width + x] = 1;
}

CASE(short_grid__columns)
{
    Buffer<float> image(104 * 64);
    fill_image<<<dim3(104 / 32, 8), dim3(32, 8)>>>(image, 104, 64); // error: short-grid
    LAUNCHED();
}

__global__ void trusting(float *out, int n)
{
    out[INDEX] = n;
}

CASE(short_grid__without_a_test)
{
    Buffer<float> out(1000);
    trusting<<<1000 / 256, 256>>>(out, 1000); // error: short-grid
    LAUNCHED();
}

CASE(short_grid__grid_stride)
{
    Buffer<float> out(1000);
    wide_index<<<1000 / 256, 256>>>(out, 1000);
    LAUNCHED();
}

CASE(short_grid__tail_launched_after)
{
    Buffer<float> out(1000);
    fill<<<3, 256>>>(out, 1000);
    fill<<<1, 256>>>(out + 768, 1000 - 768);
    LAUNCHED();
}

CASE(short_grid__tail_launched_before)
{
    Buffer<float> out(1000);
    fill<<<1, 256>>>(out + 768, 1000 - 768);
    fill<<<3, 256>>>(out, 1000);
    LAUNCHED();
}

__global__ void first_block_takes_tail(float *out, int n, int whole)
{
    int i = INDEX;
    if (i < n)
        out[i] = 1;
    if (whole + i < n)
        out[whole + i] = 1;
}

CASE(short_grid__tail_in_the_kernel)
{
    Buffer<float> out(1000);
    first_block_takes_tail<<<3, 256>>>(out, 1000, 768);
    LAUNCHED();
}

__global__ void interior(float *out, const float *in, int n)
{
    int i = INDEX + 1;
    if (i < n - 1)
        out[i] = in[i - 1] + in[i + 1];
}

CASE(short_grid__interior_points)
{
    Buffer<float> out(1026), in(1026);
    interior<<<4, 256>>>(out, in, 1026);
    LAUNCHED();
}

__global__ void differences(float *out, const float *in, int n)
{
    int i = INDEX;
    if (i < n)
        out[i] = -in[i];
    __syncwarp();
    if (i < n - 1)
        out[i] += in[i + 1];
}

CASE(short_grid__fits_another_test)
{
    Buffer<float> out(1025), in(1025);
    differences<<<4, 256>>>(out, in, 1025);
    LAUNCHED();
}

CASE(short_grid__each_launch_by_itself)
{
    Buffer<float> finished(1000), first(1000), second(1000);
    fill<<<3, 256>>>(finished, 1000);
    fill<<<1, 256>>>(finished + 768, 1000 - 768);
    fill<<<3, 256>>>(first, 1000);  // error: short-grid
    fill<<<3, 256>>>(second, 1000); // error: short-grid
    LAUNCHED();
}

__global__ void set_ends(float *out, int n)
{
    out[0] = out[n - 1] = 0;
}

CASE(short_grid__ends_set_apart)
{
    Buffer<float> out(1025);
    fill<<<4, 256>>>(out, 1025);
    set_ends<<<1, 1>>>(out, 1025);
    LAUNCHED();
}

static void download(const float *from, int count)
{
    std::vector<float> result(count);
    CHECK(cudaMemcpy(result.data(), from, count * sizeof(float), cudaMemcpyDeviceToHost));
}

CASE(short_grid__host_keeps_the_tail)
{
    Buffer<float> out(std::vector<float>(1000));
    fill<<<3, 256>>>(out, 1000);
    LAUNCHED();
    download(out, 768);
}

CASE(short_grid__host_keeps_the_last_columns)
{
    Buffer<float> image(104 * 64);
    fill_image<<<dim3(3, 8), dim3(32, 8)>>>(image, 104, 64);
    LAUNCHED();
    std::vector<float> result(104 * 64);
    const size_t pitch = 104 * sizeof(float);
    CHECK(cudaMemcpy2D(result.data(), pitch, image, pitch, 96 * sizeof(float), 64,
                       cudaMemcpyDeviceToHost));
}

CASE(short_grid__host_looks_at_the_start)
{
    Buffer<float> out(1000);
    fill<<<3, 256>>>(out, 1000); // error: short-grid
    LAUNCHED();
    download(out, 10);
}

CASE(short_grid__downloaded_in_parts)
{
    Buffer<float> out(1000);
    fill<<<3, 256>>>(out, 1000); // error: short-grid
    LAUNCHED();
    download(out, 768);
    download(out + 768, 1000 - 768);
}

CASE(short_grid__managed)
{
    float *out;
    CHECK(cudaMallocManaged(&out, 1000 * sizeof(float)));
    fill<<<3, 256>>>(out, 1000); // warning: short-grid
    LAUNCHED();
    CHECK(cudaFree(out));
}

__global__ void find_negative(int *found, const float *in, int n)
{
    int i = INDEX;
    if (i < n && in[i] < 0)
        atomicOr(found, 1);
}

CASE(short_grid__input)
{
    const std::vector<float> values(1000);
    Buffer<int> found(1);
    Buffer<float> uploaded(values), only_on_the_device(1000), partly_uploaded(1000);
    CHECK(cudaMemcpy(partly_uploaded, values.data(), 768 * sizeof(float), cudaMemcpyHostToDevice));
    find_negative<<<3, 256>>>(found, uploaded, 1000);           // warning: short-grid
    find_negative<<<3, 256>>>(found, only_on_the_device, 1000); // error: short-grid
    find_negative<<<3, 256>>>(found, partly_uploaded, 1000);
    LAUNCHED();
}

__global__ void asserting(int limit)
{
    assert(INDEX < limit); // error: kernel-fault
}

CASE(kernel_fault__assertion)
{
    Buffer<float> unused(4);
    asserting<<<2, 32>>>(40);
    CHECK(cudaGetLastError());
    fill<<<1, 32>>>(unused, 4);
    LAUNCHED();
}

__global__ void trapping(int limit)
{
    if (threadIdx.x >= limit)
        __trap(); // error: kernel-fault
}

CASE(kernel_fault__trap)
{
    trapping<<<1, 32>>>(31);
    LAUNCHED();
}

CASE(kernel_fault__neither)
{
    asserting<<<2, 32>>>(64);
    trapping<<<1, 32>>>(32);
    LAUNCHED();
}

__global__ void waits_for_nobody(int *flag)
{
    if (threadIdx.x == 0)
        while (atomicAdd(flag, 0) == 0) { // error: kernel-fault
        }
    __syncthreads();
}

CASE(kernel_fault__no_progress)
{
    Buffer<int> flag(1);
    waits_for_nobody<<<1, 64>>>(flag);
    LAUNCHED();
}
