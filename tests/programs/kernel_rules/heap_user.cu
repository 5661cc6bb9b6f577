// The other half of heap_maker.cu.
#include <cstdlib>

__global__ void finish(int **block, int index)
{
    (*block)[index] = 1; // @overrun
    __threadfence();
    free(*block);
}

void use_and_free(int **block)
{
    finish<<<1, 1>>>(block, 4);
}
