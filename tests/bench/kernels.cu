// kernels NAME N: runs one kernel on two N x N matrices, and then the same as a plain loop. Prints
// the seconds of each, and fails if their results differ.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <vector>

constexpr int TILE = 16, BLOCK = 256;

__global__ void product(const float *a, const float *b, float *c, int n)
{
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void stencil(const float *a, const float *b, float *c, int n)
{
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y, i = y * n + x;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
        c[i] = b[i] + 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

__global__ void reduction(const float *a, const float *b, float *c, int)
{
    __shared__ float sums[BLOCK];
    int thread = threadIdx.x, i = blockIdx.x * BLOCK + thread;
    sums[thread] = a[i] * b[i];
    __syncthreads();
    for (int rest = BLOCK / 2; rest > 0; rest /= 2) {
        if (thread < rest)
            sums[thread] += sums[thread + rest];
        __syncthreads();
    }
    if (thread == 0)
        c[blockIdx.x] = sums[0];
}

// Each access far from the last, and by another thread: the worst case for shadow memory.
__global__ void scatter(const float *a, const float *b, float *c, int n)
{
    size_t i = (blockIdx.x * BLOCK + threadIdx.x) * 2654435761ULL % ((size_t)n * n);
    c[i] += a[i] * b[i];
}

static void plain_product(const float *a, const float *b, float *c, int n)
{
    for (int row = 0; row < n; row++)
        for (int k = 0; k < n; k++)
            for (int column = 0; column < n; column++)
                c[row * n + column] += a[row * n + k] * b[k * n + column];
}

static void plain_stencil(const float *a, const float *b, float *c, int n)
{
    for (int y = 1; y < n - 1; y++)
        for (int i = y * n + 1; i < y * n + n - 1; i++)
            c[i] = b[i] + 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

static void plain_reduction(const float *a, const float *b, float *c, int n)
{
    for (int block = 0; block < n * n / BLOCK; block++) {
        float sum = 0;
        for (int i = block * BLOCK; i < (block + 1) * BLOCK; i++)
            sum += a[i] * b[i];
        c[block] = sum;
    }
}

static void plain_scatter(const float *a, const float *b, float *c, int n)
{
    for (int i = 0; i < n * n; i++)
        c[i] += a[i] * b[i];
}

static void check(cudaError_t error)
{
    if (error) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

static double now(clockid_t clock)
{
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

template <class Work> static void print_seconds(const char *name, Work work)
{
    double wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_PROCESS_CPUTIME_ID);
    work();
    printf("%s_wall %g %s_cpu %g\n", name, now(CLOCK_MONOTONIC) - wall, name,
           now(CLOCK_PROCESS_CPUTIME_ID) - cpu);
}

static float *upload(const std::vector<float> &values)
{
    float *device;
    check(cudaMalloc(&device, values.size() * sizeof(float)));
    check(cudaMemcpy(device, values.data(), values.size() * sizeof(float), cudaMemcpyDefault));
    return device;
}

struct Case {
    std::string name;
    decltype(&product) kernel, plain;
    bool is_tiled;
};

// Small whole numbers make every order of summing exact.
static bool measure(const Case &test, int n)
{
    std::vector<float> in(n * n), expected(n * n);
    for (int i = 0; i < n * n; i++)
        in[i] = i % 7;
    float *a = upload(in), *b = upload(in), *c = upload(expected);
    dim3 grid = test.is_tiled ? dim3(n / TILE, n / TILE) : dim3(n * n / BLOCK);
    dim3 block = test.is_tiled ? dim3(TILE, TILE) : dim3(BLOCK);
    print_seconds("kernel", [&] {
        test.kernel<<<grid, block>>>(a, b, c, n);
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
    });
    print_seconds("plain", [&] { test.plain(in.data(), in.data(), expected.data(), n); });
    check(cudaMemcpy(in.data(), c, in.size() * sizeof(float), cudaMemcpyDefault));
    for (float *buffer : {a, b, c})
        check(cudaFree(buffer));
    return in == expected;
}

int main(int argc, char **argv)
{
    const Case cases[] = {{"product", product, plain_product, true},
                          {"stencil", stencil, plain_stencil, true},
                          {"reduction", reduction, plain_reduction, false},
                          {"scatter", scatter, plain_scatter, false}};
    for (const Case &test : cases)
        if (argc == 3 && test.name == argv[1])
            return measure(test, atoi(argv[2])) ? 0 : 1;
    fprintf(stderr, "usage: kernels product|stencil|reduction|scatter N\n");
    return 2;
}
