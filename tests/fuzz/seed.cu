// A small kernel with an inlined call, whose fatbin, cubin and PTX the fuzzers start from.
__constant__ int offsets[2] = {1, 2};

static __device__ int shifted(int index)
{
    return index + offsets[index & 1];
}

extern "C" __global__ void scatter(int *out)
{
    __shared__ int staged[64];
    staged[threadIdx.x] = shifted(threadIdx.x);
    __syncthreads();
    atomicAdd(out + staged[63 - threadIdx.x], 1);
}
