// A solver's steady loop, on two streams, with ten calls a step. The argument is how many calls.
#include <cstdio>
#include <cstdlib>

#define CHECK(call) ((call) == cudaSuccess ? (void)0 : abort())

__global__ void advance(const float *in, float *out)
{
    out[threadIdx.x] += in[threadIdx.x];
}

int main(int, char **argv)
{
    const size_t bytes = 32 * sizeof(float);
    float *host, *state, *input;
    cudaStream_t copies, work;
    cudaEvent_t copied;
    CHECK(cudaMallocHost(&host, bytes));
    CHECK(cudaMalloc(&state, bytes));
    CHECK(cudaMemset(state, 0, bytes));
    CHECK(cudaStreamCreate(&copies));
    CHECK(cudaStreamCreate(&work));
    CHECK(cudaEventCreate(&copied));
    for (long step = 0; step < atol(argv[1]) / 10; step++) {
        CHECK(cudaMallocAsync(&input, bytes, copies));
        CHECK(cudaMemsetAsync(input, 0, bytes, copies));
        CHECK(cudaEventRecord(copied, copies));
        CHECK(cudaStreamWaitEvent(work, copied));
        advance<<<1, 32, 0, work>>>(input, state);
        CHECK(cudaGetLastError());
        CHECK(cudaFreeAsync(input, work));
        CHECK(cudaMemcpyAsync(host, state, bytes, cudaMemcpyDeviceToHost, work));
        CHECK(cudaStreamSynchronize(work));
        CHECK(cudaStreamQuery(copies));
    }
    CHECK(cudaEventDestroy(copied));
    CHECK(cudaStreamDestroy(copies));
    CHECK(cudaStreamDestroy(work));
    CHECK(cudaFree(state));
    CHECK(cudaFreeHost(host));
}
