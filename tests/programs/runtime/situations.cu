// Situations of the CPU device that have no single answer on a GPU, or need a special build.
#include <csignal>
#include <cuda_occupancy.h>
#include <dlfcn.h>
#include <thread>
#include <vector>

#include "behaviour_launches.cuh"
#include "behaviour_waits.cuh"

static const char *argument;

__global__ void add(int *total, int amount)
{
    atomicAdd(total, amount);
}

__global__ void greet()
{
    printf("hello ");
}

__global__ void unknown_instruction()
{
    asm volatile("pmevent 1;");
}

static void threads()
{
    int *total = (int *)device_bytes(4);
    std::atomic<int> calls{0}, errors{0};
    std::vector<std::thread> workers;
    for (int t = 0; t < 16; t++) {
        workers.emplace_back([&, t] {
            cudaStream_t stream;
            cudaStreamCreate(&stream);
            for (int i = 0; i < 50; i++) {
                int *own, back = -1;
                cudaMallocAsync(&own, 4, stream);
                cudaLaunchHostFunc(
                    stream, [](void *count) { ++*(std::atomic<int> *)count; }, &calls);
                store<<<1, 1, 0, stream>>>(own, t * i);
                add<<<2, 32, 0, stream>>>(total, 1);
                cudaMemcpyAsync(&back, own, 4, D2H, stream);
                cudaFreeAsync(own, stream);
                errors += back != t * i;
            }
            cudaStreamDestroy(stream);
            errors += cudaGetLastError() != cudaSuccess;
        });
    }
    for (auto &worker : workers)
        worker.join();
    printf("%d %d %d\n", read_int(total), calls.load(), errors.load());
}

static int launch_inside(int *total)
{
    add<<<1, 2>>>(total, 100);
    return 1;
}

static void nested_launch()
{
    int *total = (int *)device_bytes(4);
    add<<<1, 7>>>(total, launch_inside(total));
    printf("%d\n", read_int(total));
}

static void long_queue()
{
    int *total = (int *)device_bytes(4);
    Gate gate(0, true);
    for (int i = 1; i <= 5000; i++)
        add<<<1, 1>>>(total, i);
    printf("%d\n", read_int(total));
}

static void default_stream()
{
    cudaStream_t other;
    cudaStreamCreate(&other);
    Gate gate(other, false);
    nothing<<<1, 1>>>();
    printf("%s\n", cudaGetErrorName(cudaStreamQuery(0)));
}

static void fault_shows_at_a_wait()
{
    char *d = device_bytes(16);
    store<<<1, 1>>>((int *)(d + 16), 1);
    int launch = cudaGetLastError(), fill = cudaMemset(d, 0, 4),
        copy = cudaMemcpy(d, d + 8, 4, D2D);
    printf("%d %d %d %d\n", launch, fill, copy, cudaMemcpy(host, d, 4, D2H));
}

static void stale_handles()
{
    cudaStream_t stream, newer;
    cudaEvent_t event;
    cudaStreamCreate(&stream);
    cudaEventCreate(&event);
    cudaStreamDestroy(stream);
    cudaStreamCreate(&newer);
    nothing<<<1, 1, 0, stream>>>();
    printf("%d ", cudaGetLastError());
    printf("%d ", cudaStreamDestroy(stream));
    printf("%d ", cudaStreamSynchronize((cudaStream_t)event));
    cudaDeviceReset();
    printf("%d %d\n", cudaEventRecord(event), cudaStreamQuery(newer));
}

static void freed_while_queued()
{
    cudaStream_t held, other;
    cudaStreamCreate(&held);
    cudaStreamCreate(&other);
    char *d = device_bytes(16);
    {
        Gate gate(held, false);
        cudaMemsetAsync(d, 1, 16, held);
        cudaFreeAsync(d, other);
    }
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

static void exit_while_queued()
{
    cudaLaunchHostFunc(
        0, [](void *) { pause(); }, nullptr);
    nothing<<<1, 1>>>();
}

// It needs a way out, or the CPU device would soon end it.
__global__ void count_for_ever(volatile unsigned *count)
{
    while (*count != ~0U)
        *count = *count + 1;
}

static void exit_during_kernel()
{
    unsigned *count;
    cudaMallocHost(&count, sizeof *count);
    *count = 0;
    signal(SIGUSR1, [](int) { exit(3); });
    std::thread([count, launcher = pthread_self()] {
        while (*(volatile unsigned *)count == 0)
            usleep(100);
        pthread_kill(launcher, SIGUSR1);
    }).detach();
    count_for_ever<<<1, 1>>>(count);
    cudaDeviceSynchronize();
}

__device__ int late_total;
static bool works_during_exit;

// Runs after the handlers that unregister this program's kernels and variables.
__attribute__((destructor)) static void work_during_exit()
{
    if (!works_during_exit)
        return;
    std::thread([] {
        greet<<<1, 1>>>();
        puts(cudaGetErrorName(cudaGetLastError()));
        int total;
        puts(cudaGetErrorName(cudaMemcpyFromSymbol(&total, late_total, sizeof total)));
    }).join();
}

static void thread_outlives_main()
{
    works_during_exit = cudaFree(nullptr) == cudaSuccess;
}

__global__ void take_from_heap(int *got, size_t size)
{
    void *bytes = malloc(size);
    *got = bytes != nullptr;
    free(bytes);
}

static void heap_limit()
{
    for (size_t limit : {8 << 20, 64 << 20}) {
        cudaDeviceReset();
        cudaDeviceSetLimit(cudaLimitMallocHeapSize, limit);
        int *got = (int *)device_bytes(4);
        take_from_heap<<<1, 1>>>(got, 16 << 20);
        printf("%d", read_int(got));
    }
    printf("\n");
}

static void unknown_call()
{
    cudaIpcMemHandle_t handle;
    for (int i = 0; i < 2; i++)
        CALL(cudaIpcGetMemHandle(&handle, device_bytes(16)));
}

static void unknown_kernel_code()
{
    unknown_instruction<<<1, 1>>>();
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

static void host_reads_device()
{
    printf("%d\n", *(volatile char *)device_bytes(16));
}

__managed__ int shared_counter = 7;

static void managed_variable()
{
    int copy = 0;
    shared_counter += 1;
    add<<<1, 2>>>(&shared_counter, 1);
    cudaMemcpyFromSymbol(&copy, shared_counter, sizeof copy);
    cudaDeviceReset();
    cudaFree(nullptr);
    printf("%d %d\n", copy, shared_counter);
}

static void plugin()
{
    size_t before, after, total;
    cudaMemGetInfo(&before, &total);
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(argument, RTLD_NOW | RTLD_LOCAL);
        printf("%d ", ((int (*)())dlsym(library, "count_twice"))());
        dlclose(library);
    }
    cudaMemGetInfo(&after, &total);
    printf("%zu\n", before - after);
}

static void first_launch_during_dlopen()
{
    static std::atomic<int> stage;
    int *total = (int *)device_bytes(4);
    signal(SIGURG, [](int) {
        for (stage = 1; stage != 2;)
            usleep(1000);
    });
    std::thread loader([] { dlopen(argument, RTLD_NOW); });
    while (stage != 1)
        usleep(1000);
    alarm(60);
    add<<<1, 2>>>(total, 1);
    stage = 2;
    loader.join();
    printf("%d\n", read_int(total));
}

// The thread has been cancelled by the time that its kernel prints and a wait begins.
static void cancelled_thread()
{
    std::thread([] {
        pthread_cancel(pthread_self());
        greet<<<1, 1>>>();
        cudaLaunchHostFunc(
            0, [](void *) {}, nullptr);
        cudaIpcGetMemHandle(nullptr, nullptr);
        cudaDeviceSynchronize();
        pthread_testcancel();
        abort();
    }).join();
    printf("%d\n", cudaDeviceSynchronize());
}

static void boxes_that_wrap()
{
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = copy.dstPtr = make_cudaPitchedPtr(device_bytes(4096), 64, 64, 4);
    copy.extent = make_cudaExtent(8, 2, 2);
    copy.kind = cudaMemcpyDefault;
    const cudaPos places[] = {
        {56, 2, 1}, {57, 0, 0}, {SIZE_MAX, 1, 0}, {0, SIZE_MAX, 1}, {0, 0, (size_t)1 << 56}};
    for (cudaPos place : places) {
        copy.dstPos = place;
        printf("%d ", cudaMemcpy3D(&copy));
    }
    copy.dstPtr.pitch = 0;
    printf("%d\n", cudaMemset3D(copy.dstPtr, 0, make_cudaExtent(8, 1, (size_t)1 << 20)));
}

static void refused_copy()
{
    int *total, host[4] = {};
    cudaMalloc(&total, sizeof host);
    printf("%d\n", cudaMemcpy2D(total, 4, host, 8, 8, 2, H2D));
    add<<<1, 1>>>(total, 1);
}

static void dynamic_room()
{
    size_t bytes = 0;
    int at = 0, above = 0;
    cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, nothing, 8, 128);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&at, nothing, 128, bytes);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&above, nothing, 128, bytes + 1);
    printf("%d %d\n", at, above);
}

// The peer is the calculator that NVIDIA ships as a header.
static void occupancy_against_calculator()
{
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    const cudaOccDeviceProp device(properties);
    int cases = 0, differences = 0;
    for (const void *kernel : {(void *)store, (void *)tiled, (void *)hungry, (void *)bounded}) {
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000);
        for (int carve_out : {-1, 0, 10, 50, 100}) {
            cudaFuncAttributes attributes;
            cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, carve_out);
            cudaFuncGetAttributes(&attributes, kernel);
            const cudaOccFuncAttributes function(attributes);
            cudaOccDeviceState state;
            state.carveoutConfig = (cudaOccCarveoutConfig)carve_out;
            for (int threads = 1; threads < 1100; threads += 31) {
                for (size_t bytes = 0; bytes < 220000; bytes += 7001, cases++) {
                    cudaOccResult expected = {};
                    int blocks = -1;
                    cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &device, &function, &state,
                                                            threads, bytes);
                    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, bytes);
                    differences += blocks != expected.activeBlocksPerMultiprocessor;
                }
            }
        }
    }
    printf("%d of %d differ\n", differences, cases);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)();
    } situations[] = {
        {"threads", threads},
        {"nested-launch", nested_launch},
        {"long-queue", long_queue},
        {"default-stream", default_stream},
        {"fault-shows-at-a-wait", fault_shows_at_a_wait},
        {"stale-handles", stale_handles},
        {"freed-while-queued", freed_while_queued},
        {"exit-while-queued", exit_while_queued},
        {"unknown-call", unknown_call},
        {"unknown-instruction", unknown_kernel_code},
        {"host-reads-device", host_reads_device},
        {"managed-variable", managed_variable},
        {"plugin", plugin},
        {"first-launch-during-dlopen", first_launch_during_dlopen},
        {"exit-during-kernel", exit_during_kernel},
        {"thread-outlives-main", thread_outlives_main},
        {"heap-limit", heap_limit},
        {"occupancy", occupancy_against_calculator},
        {"dynamic-room", dynamic_room},
        {"cancelled-thread", cancelled_thread},
        {"boxes-that-wrap", boxes_that_wrap},
        {"refused-copy", refused_copy},
    };
    for (const auto &each : situations) {
        if (argc >= 2 && strcmp(argv[1], each.name) == 0) {
            group = each.name;
            argument = argv[2];
            each.run();
            return 0;
        }
    }
    return 2;
}
