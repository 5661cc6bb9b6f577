// Only one of these calls has a device number that the code fixes.
#include <cuda_runtime.h>

struct options {
    int size;
    int device;
};

volatile int given = 1;

__attribute__((noipa)) options parse_options()
{
    return {given, given - 1};
}

void with_a_default_that_is_replaced_whole()
{
    options chosen = {1, 0};
    if (given)
        chosen = parse_options();
    cudaSetDevice(chosen.device);
}

void copied_beside_a_constant()
{
    options chosen = {1, given - 1};
    options copy = chosen;
    cudaSetDevice(copy.device);
}

void with_a_fixed_member()
{
    options chosen;
    chosen.size = given;
    chosen.device = 0;
    cudaSetDevice(chosen.device); // @fixed
}

int main()
{
    with_a_default_that_is_replaced_whole();
    copied_beside_a_constant();
    with_a_fixed_member();
    return 0;
}
