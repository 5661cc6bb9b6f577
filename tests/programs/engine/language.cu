// Calls, variables, state spaces and the device's library. With an argument, one kind of fault.
#include <cassert>
#include <string>

#include "checks.cuh"

struct Record {
    char tag;
    double weight;
    short parts[5];
};

__device__ int table[6] = {10, 11, 12};
__device__ int *second = &table[1];
__constant__ float scales[3] = {0.5f, -2, 8};
__device__ struct __attribute__((packed)) {
    char tag;
    const char *name;
} packed = {'p', "packed"};

__host__ __device__ __noinline__ Record nested(Record record, int depth)
{
    short own[5];
    for (int i = 0; i < 5; i++)
        own[i] = record.parts[(i + depth) % 5];
    if (depth > 0)
        record = nested(record, depth - 1);
    record.weight += own[depth % 5];
    record.parts[depth % 5] += record.tag;
    return record;
}

__device__ __noinline__ int doubled(int x)
{
    return 2 * x;
}

__device__ __noinline__ int negated(int x)
{
    return -x;
}

__device__ int (*operations[])(int) = {doubled, negated};

struct Shape {
    __device__ virtual int corners() const = 0;
    __device__ virtual ~Shape()
    {
    }
};

template <int Corners> struct Polygon : Shape {
    __device__ int corners() const override
    {
        return Corners;
    }
};

__device__ __noinline__ int read_anywhere(const int *pointer)
{
    return *pointer;
}

__device__ __noinline__ int swap_with_last(int value)
{
    __shared__ int cells[40];
    cells[threadIdx.x] = value;
    __syncthreads();
    return cells[39 - threadIdx.x];
}

struct Results {
    Record record;
    int operated, corners, anywhere, swapped, variables;
};

__global__ void use_everything(Record record, Results *results)
{
    __shared__ int in_shared[40];
    int t = threadIdx.x, in_local = 1000 + t;
    Results &mine = results[t];
    mine.record = nested(record, t % 4);
    mine.operated = operations[t % 2](record.parts[t % 5]);

    Shape *shape = t % 3 ? (Shape *)new Polygon<3> : new Polygon<4>;
    mine.corners = shape->corners();
    delete shape;

    in_shared[t] = 2000 + t;
    mine.anywhere = read_anywhere(t % 3 == 0 ? &in_local : t % 3 == 1 ? &in_shared[t] : &table[2]);
    mine.swapped = swap_with_last(t);
    mine.variables = *second + table[3 + t % 3] + int(4 * scales[t % 3]) + packed.name[t % 6];
}

__global__ void print(const char *word)
{
    if (threadIdx.x == 33)
        printf("%d|%5u|%-4x|%lld|%hd|%c|%.2f|%8.1e|%s|%.3s|100%%\n", -1, threadIdx.x, 171,
               -5000000000LL, (short)-7, 'z', 2.5f, 12345.0, "text", word);
}

__global__ void assert_small(int limit)
{
    assert(threadIdx.x < limit); // @assertion
}

__global__ void store_at(int *pointer)
{
    pointer[threadIdx.x] = 1; // @store
}

__global__ void wait_for(volatile int *flag)
{
    while (*flag == 0) // @wait
        continue;
}

__global__ void unusual(int *out, bool is_reached)
{
    if (is_reached)
        asm volatile("pmevent 1;"); // @unknown
    *out = 7;
}

static int provoke(const std::string &fault)
{
    Buffer<int> words(32);
    if (fault == "assertion")
        assert_small<<<1, 32>>>(30);
    if (fault == "illegal")
        store_at<<<1, 32>>>(nullptr);
    if (fault == "misaligned")
        store_at<<<1, 1>>>((int *)((char *)words.items + 2));
    if (int *flag; fault == "deadlock" && !cudaMalloc(&flag, 4) && !cudaMemset(flag, 0, 4))
        wait_for<<<2, 64>>>(flag);
    if (fault == "unknown")
        unusual<<<1, 1>>>(words, true);
    finish();
    return 0;
}

int main(int count, char **arguments)
{
    if (count > 1)
        return provoke(arguments[1]);
    Record record = {3, 0.25, {1, -2, 3, -4, 5}};
    Buffer<Results> results(40);
    use_everything<<<1, 40>>>(record, results);
    finish();
    for (int t = 0; t < 40; t++) {
        const Results &got = results[t];
        Record wanted = nested(record, t % 4);
        const int scaled[] = {2, -8, 32};
        EXPECT(got.record.weight == wanted.weight);
        EXPECT(memcmp(got.record.parts, wanted.parts, sizeof wanted.parts) == 0);
        EXPECT(got.operated == record.parts[t % 5] * (t % 2 ? -1 : 2));
        EXPECT(got.corners == (t % 3 ? 3 : 4) && got.swapped == 39 - t);
        EXPECT(got.anywhere == (t % 3 == 0 ? 1000 + t : t % 3 == 1 ? 2000 + t : 12));
        EXPECT(got.variables == 11 + scaled[t % 3] + "packed"[t % 6]);
    }

    Buffer<char> word(8);
    Buffer<int> out(1);
    strcpy(word, "abcdef");
    print<<<1, 64>>>(word);
    assert_small<<<1, 32>>>(32);
    unusual<<<1, 1>>>(out, false);
    finish();
    EXPECT(out[0] == 7);
    return verdict();
}
