// Optimised, the region and the thread end in a jump, and only libraries are left on their stacks.
#include <cuda_runtime.h>
#include <memory>
#include <thread>

int main()
{
    int value;
    std::unique_ptr<void, cudaError_t (*)(void *)> owner(&value, cudaFree);
    owner.reset();
#pragma omp parallel num_threads(2)
    {
        cudaSetDevice(0); // @parallel
    }
    std::thread([] {
        return cudaStreamQuery(nullptr); // @returned
    }).join();
    std::thread([] {
        cudaDeviceSynchronize(); // @thread
    }).join();
    return 0;
}
