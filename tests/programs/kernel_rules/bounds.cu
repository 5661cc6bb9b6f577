// Accesses outside their objects.
#include "fillers.cuh"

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
