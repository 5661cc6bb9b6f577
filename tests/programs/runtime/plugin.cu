// A shared library with a kernel and a variable, for a program to load and unload.
#include <csignal>

__device__ int calls;

// Lets the program act while the loader's lock is held. By default this signal is ignored.
__attribute__((constructor(101))) static void announce_loading()
{
    raise(SIGURG);
}

__global__ void count_call()
{
    calls++;
}

extern "C" int count_twice()
{
    int count = -1;
    count_call<<<1, 1>>>();
    count_call<<<1, 1>>>();
    cudaMemcpyFromSymbol(&count, calls, sizeof count);
    return count;
}
