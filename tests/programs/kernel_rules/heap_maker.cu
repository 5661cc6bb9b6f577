// Allocates on the device heap, for a kernel of another file to use and free.
#include <cstdlib>

void use_and_free(int **block);

__global__ void allocate(int **block)
{
    *block = (int *)malloc(4 * sizeof(int));
}

int main()
{
    int **block;
    if (cudaMalloc(&block, sizeof *block) != cudaSuccess)
        return 1;
    allocate<<<1, 1>>>(block);
    if (cudaGetLastError() != cudaSuccess)
        return 1;
    use_and_free(block);
    return cudaGetLastError() != cudaSuccess || cudaFree(block) != cudaSuccess;
}
