// Each HERE passes its line number as a byte count, which finds the call again in the trace. The
// comment on that line gives the verdict: "read", "discarded", or "silent" for read or unknown.
// "at MARKER" moves the blame from this line. No call needs to succeed.
#define NDEBUG
#include <cassert>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define HERE __LINE__
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noinline, no_icf))
#endif
#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t status = (call);                                                               \
        if (status != cudaSuccess)                                                                 \
            failures++;                                                                            \
    } while (0)

volatile int failures;
volatile int choice = 1;
float *buffer;
float host[512];
cudaError_t last_status;

APART void check(cudaError_t status, int line)
{
    if (status != cudaSuccess)
        failures = line;
}

APART void check_by_reference(const cudaError_t &status)
{
    check(status, 0);
}

static inline cudaError_t check_in_debug_builds(cudaError_t status)
{
    assert(status == cudaSuccess);
    return status;
}

APART static void count_call()
{
    asm volatile("");
}

APART cudaError_t clear(int bytes)
{
    return cudaMemset(buffer, 0, bytes);
}

APART cudaError_t clear_and_count(int bytes)
{
    cudaError_t status = clear(bytes);
    failures = rand();
    return status;
}

static inline cudaError_t clear_inline(int bytes)
{
    return cudaMemset(buffer, 0, bytes);
}

static inline cudaError_t clear_through_a_variable(int bytes)
{
    cudaError_t status = cudaMemset(buffer, 0, bytes);
    return status;
}

APART void clear_blindly(int bytes)
{
    cudaMemset(buffer, 0, bytes); // @blind
}

static inline cudaError_t claim_success(int bytes)
{
    cudaMemset(buffer, 0, bytes); // @claim
    return cudaSuccess;
}

APART float clear_and_measure(int bytes)
{
    cudaMemset(buffer, 0, bytes); // @measure
    return host[1];
}

APART void clear_or_copy(int bytes, bool copies)
{
    if (copies)
        cudaMemcpy(buffer, host, bytes, cudaMemcpyHostToDevice); // @copy
    else
        cudaMemset(buffer, 0, bytes); // @clear
}

APART void plain_calls()
{
    cudaMemset(buffer, 0, HERE);       // discarded
    (void)cudaMemset(buffer, 0, HERE); // discarded
    cudaMalloc(&buffer, HERE);         // discarded
    cudaMallocHost(&buffer, HERE);     // discarded
    for (int i = 0; i < choice; i++)
        cudaMemset(buffer, 0, HERE);    // discarded
    CHECK(cudaMemset(buffer, 0, HERE)); // read
    CHECK(cudaMalloc(&buffer, HERE));   // read
    if (cudaMemset(buffer, 0, HERE))    // read
        failures++;
}

APART void helpers()
{
    check(cudaMemset(buffer, 0, HERE), 1);                                // read
    check_by_reference(cudaMemset(buffer, 0, HERE));                      // silent
    puts(cudaGetErrorString(cudaMemset(buffer, 0, HERE)));                // read
    printf("%d\n", cudaMemset(buffer, 0, HERE));                          // read
    printf("%d%d%d%d%d%d\n", 1, 2, 3, 4, 5, cudaMemset(buffer, 0, HERE)); // silent
    check_in_debug_builds(cudaMemset(buffer, 0, HERE));                   // discarded
    check(check_in_debug_builds(cudaMemset(buffer, 0, HERE)), 2);         // read
}

APART void stored()
{
    float *local;
    cudaError_t status = cudaMalloc(&local, HERE); // discarded
    status = cudaMemset(local, 0, HERE);           // read
    puts("in between");
    check(status, 3);
    status = cudaMemset(local, 0, HERE); // read
    if (choice > 1)
        check(status, 4);
    status = cudaMemset(local, 0, HERE); // read
    count_call();                        // spares the result's register
    check(status, 5);
    status = cudaMemset(local, 0, HERE); // discarded
    assert(status == cudaSuccess);
    failures = 0;
}

APART void read_on_the_next_turn()
{
    cudaError_t status = cudaSuccess;
    for (int i = 0; i < choice && status == cudaSuccess; i++)
        status = cudaMemset(buffer, 0, HERE); // read
}

struct outcome {
    float *pointer;
    cudaError_t status;
};

APART void check_outcome(const outcome *result)
{
    check(result->status, 6);
}

APART void stored_in_a_struct()
{
    outcome result;
    result.status = cudaMalloc(&result.pointer, HERE); // silent
    check_outcome(&result);
}

struct counted {
    int count;
    cudaError_t status;
};

APART void check_counted(counted result)
{
    check(result.status, 12);
}

APART void copied_with_its_neighbour()
{
    counted result = {};
    result.status = cudaMemset(buffer, 0, HERE); // read
    check_counted(result);
    result.status = cudaMemset(buffer, 0, HERE); // read
    counted copy = result;
    copy.count = choice;
    check(copy.status, copy.count);
}

APART void stored_in_an_array()
{
    cudaError_t statuses[2];
    statuses[0] = cudaMemset(buffer, 0, HERE); // silent
    statuses[1] = cudaMemset(buffer, 0, HERE); // silent
    check(statuses[choice], 7);
}

APART outcome returned_in_a_struct()
{
    return {buffer, cudaMemset(buffer, 0, HERE)}; // silent
}

APART void stored_in_a_global()
{
    last_status = cudaMemset(buffer, 0, HERE); // silent
}

APART void stored_for_a_lambda()
{
    cudaError_t status;
    auto report = [&]() APART { check(status, 8); };
    status = cudaMemset(buffer, 0, HERE); // silent
    report();
}

APART void read_only_when_thrown()
{
    cudaError_t status = cudaSuccess;
    try {
        status = cudaMemset(buffer, 0, HERE); // silent
        if (choice)
            throw 1;
    } catch (int) {
        check(status, 11);
    }
}

APART void read_only_after_longjmp()
{
    static jmp_buf start;
    volatile cudaError_t status = cudaSuccess;
    if (setjmp(start)) {
        check(status, 13);
        return;
    }
    status = cudaMemset(buffer, 0, HERE); // silent
    longjmp(start, 1);
}

APART void switched_on()
{
    switch (cudaMemset(buffer, 0, HERE)) { // read
    case cudaSuccess:
        puts("fine");
        break;
    case cudaErrorInvalidValue:
        puts("invalid");
        break;
    default:
        failures++;
    }
}

APART void returned()
{
    CHECK(clear(HERE));                // read
    clear(HERE);                       // discarded
    CHECK(clear_and_count(HERE));      // read
    clear_and_count(HERE);             // discarded
    CHECK(clear_inline(HERE));         // read
    clear_inline(HERE);                // discarded
    clear_through_a_variable(HERE);    // discarded
    clear_blindly(HERE);               // discarded at blind
    CHECK(claim_success(HERE));        // discarded at claim
    host[0] = clear_and_measure(HERE); // discarded at measure
    clear_or_copy(HERE, choice);       // discarded at copy
    clear_or_copy(HERE, !choice);      // discarded at clear
    failures = 0;
}

APART void through_a_pointer()
{
    cudaError_t (*volatile function)(void *, int, size_t) = cudaMemset;
    function(buffer, 0, HERE);        // discarded
    CHECK(function(buffer, 0, HERE)); // read
}

#ifdef __CUDACC__
// A launch passes HERE as its size of shared memory.
__global__ void fill(float *data)
{
}
static __global__ void launched_once(int count)
{
}
extern "C" __global__ void with_c_name()
{
}

namespace kernels
{
template <int N> __global__ void scale(float *data, int count)
{
}
__global__ void add(float *data)
{
}
} // namespace kernels

APART void add(float *data)
{
    kernels::add<<<1, 32, HERE>>>(data); // launch
    failures = 0;
}

APART void launch_last()
{
    fill<<<1, 32, HERE>>>(buffer); // launch
}

APART void launches()
{
    fill<<<1, 32, HERE>>>(buffer);                 // launch
    launched_once<<<1, 32, HERE>>>(1);             // launch
    with_c_name<<<1, 32, HERE>>>();                // launch
    kernels::scale<4><<<1, 32, HERE>>>(buffer, 1); // launch
    void (*volatile kernel)(float *) = fill;
    kernel<<<1, 32, HERE>>>(buffer); // launch
    add(buffer);
    launch_last();
    void *arguments[] = {&buffer};
    cudaLaunchKernel(fill, 1, 32, arguments, HERE);        // discarded
    CHECK(cudaLaunchKernel(fill, 1, 32, arguments, HERE)); // read
}
#endif

int main()
{
    plain_calls();
    helpers();
    stored();
    read_on_the_next_turn();
    stored_in_a_struct();
    copied_with_its_neighbour();
    stored_in_an_array();
    check(returned_in_a_struct().status, 9);
    stored_in_a_global();
    check(last_status, 10);
    stored_for_a_lambda();
    read_only_when_thrown();
    read_only_after_longjmp();
    switched_on();
    returned();
    through_a_pointer();
#ifdef __CUDACC__
    launches();
#endif
    return cudaMemset(buffer, 0, HERE); // read
}
