// Has the default option that AddressSanitizer needs beside CUDA.
#include <cuda_runtime.h>

extern "C" const char *__asan_default_options()
{
    return "protect_shadow_gap=0:detect_leaks=0";
}

int main()
{
    return cudaDeviceSynchronize();
}
