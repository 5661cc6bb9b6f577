// One of each fault that the page has a picture for. With an argument, the tile is padded.
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != cudaSuccess)                                                                 \
            exit(2);                                                                               \
    } while (0)

constexpr int N = 128;

__global__ void transpose(float *out, const float *in, int pitch)
{
    __shared__ float tile[32 * 33];
    int x = blockIdx.x * 32 + threadIdx.x;
    int y = blockIdx.y * 32 + threadIdx.y;
    tile[threadIdx.y * pitch + threadIdx.x] = in[y * N + x];
    __syncthreads();
    x = blockIdx.y * 32 + threadIdx.x;
    y = blockIdx.x * 32 + threadIdx.y;
    out[y * N + x] = tile[threadIdx.x * pitch + threadIdx.y]; // @conflict
}

__global__ void gather(float *out, const float *in)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[4 * i]; // @strided
}

__global__ void settle(float *values)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = values[i];
#pragma unroll 1
    for (int step = 0; step <= threadIdx.x % 32; step++) // @divergent
        value = value * 0.5f + 1;
    values[i] = value;
}

int main(int argc, char **)
{
    float *a, *b;
    cudaStream_t stream;
    CHECK(cudaMalloc(&a, N * N * sizeof *a));
    CHECK(cudaMalloc(&b, N * N * sizeof *b));
    CHECK(cudaMemset(a, 0, N * N * sizeof *a));
    CHECK(cudaStreamCreate(&stream));
    transpose<<<dim3(N / 32, N / 32), dim3(32, 32), 0, stream>>>(b, a, argc > 1 ? 33 : 32);
    CHECK(cudaGetLastError());
    gather<<<N * N / 4 / 128, 128>>>(a, b); // @default
    CHECK(cudaGetLastError());
    for (int step = 0; step < 16; step++) {
        float *scratch;
        CHECK(cudaMalloc(&scratch, 4096)); // @leak
        settle<<<4, 128, 0, stream>>>(a);
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize()); // @wait
    }
    cudaStreamDestroy(stream);
    CHECK(cudaFree(a));
    CHECK(cudaFree(b));
    puts("done");
}
