/* Uses the driver double. The first argument names a scenario; the second may name a cubin. */
#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != CUDA_SUCCESS)                                                                \
            exit(3);                                                                               \
    } while (0)

#define STREAM ((CUstream)0x50)

static CUmodule module;
static CUcontext context;
static CUdeviceptr memory;

static CUfunction kernel(const char *name)
{
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, module, name));
    return function;
}

static CUresult launch_with(const char *name, unsigned blocks, void *argument)
{
    return cuLaunchKernel(kernel(name), blocks, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&argument},
                          NULL);
}

static void launch(const char *name, unsigned blocks)
{
    CHECK(launch_with(name, blocks, (void *)memory));
}

static void use_device(CUdevice device)
{
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
}

static void once(void)
{
    launch("scatter", 1024);
}

static void shapes(void)
{
    for (int i = 0; i < 5; i++) {
        launch("scatter", 1024);
        launch("scatter", 512);
        launch("_Z5otherIiEvPT_", 1024);
    }
}

static void shrinks(void)
{
    for (unsigned blocks = 1024; blocks > 1004; blocks--)
        launch("scatter", blocks);
}

static void host_faults(void)
{
    CUdeviceptr leaked;
    CHECK(cuMemAlloc(&leaked, 4096)); // @leak
    for (int i = 0; i < 20; i++) {
        launch("scatter", 1024);
        CHECK(cuCtxSynchronize()); // @sync
    }
    cuMemcpyHtoD(leaked, "text", 5); // @unchecked
}

static void arguments(void)
{
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = 0x1000,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = (void *)0x2000,
                          .WidthInBytes = 12,
                          .Height = 5};
    CUlaunchConfig config = {2, 3, 4, 5, 6, 7, 64, STREAM, NULL, 0};
    CHECK(cuMemcpy2DAsync(&copy, STREAM));
    CHECK(cuMemsetD32Async(0x3000, 1, 10, NULL));
    CHECK(cuLaunchKernelEx(&config, kernel("extended"), (void *[]){&memory}, NULL));
    CHECK(cuLaunchKernel(kernel("plain"), 7, 6, 5, 4, 3, 2, 32, STREAM, (void *[]){&memory}, NULL));
    errno = EDOM;
    CHECK(cuCtxSynchronize());
    printf("errno %d; injection %s\n", errno, getenv("CUDA_INJECTION64_PATH") ? "set" : "unset");
}

static void hazards(void)
{
    CUlaunchAttribute together = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, NULL, &together, 1};
    CUgraph graph;
    int *flag;
    launch("ncclDevKernel_AllReduce", 4);
    CHECK(cuLaunchCooperativeKernel(kernel("together"), 4, 1, 1, 32, 1, 1, 0, NULL,
                                    (void *[]){&memory}));
    CHECK(cuLaunchKernelEx(&config, kernel("together_by_attribute"), (void *[]){&memory}, NULL));
    CHECK(cuStreamBeginCapture(STREAM, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch("captured", 4);
    for (int i = 0; i < 5; i++)
        launch("scatter", 1024);
    CHECK(cuStreamEndCapture(STREAM, &graph));
    CHECK(cuGraphLaunch(NULL, STREAM));
    CHECK(cuMemAllocHost((void **)&flag, sizeof *flag));
    CHECK(launch_with("spin", 1, flag));
    launch("behind_a_busy_kernel", 4);
    *flag = 1;
    launch("scatter", 1024);
}

static void *launch_and_copy(void *blocks)
{
    CHECK(cuCtxSetCurrent(context));
    for (int i = 0; i < 200; i++) {
        launch("scatter", (unsigned)(size_t)blocks);
        CHECK(cuMemcpyHtoD(memory, "text", 5));
    }
    return NULL;
}

static void threads(void)
{
    pthread_t workers[6];
    for (size_t i = 0; i < 6; i++)
        pthread_create(&workers[i], NULL, launch_and_copy, (void *)(1 + i / 2));
    for (size_t i = 0; i < 6; i++)
        pthread_join(workers[i], NULL);
}

static void contexts(void)
{
    launch("first", 4);
    use_device(1);
    launch("on_another_device", 4);
    use_device(0);
    launch("back", 4);
    CHECK(cuDevicePrimaryCtxRelease(0));
    use_device(0);
    launch("in_a_new_context", 4);
}

static void forks(void)
{
    int status;
    once();
    if (fork() == 0) {
        launch("in_the_child", 4);
        exit(0);
    }
    wait(&status);
    CHECK(status);
    once();
}

static void shares(void)
{
    CUipcMemHandle handle;
    launch("before", 4);
    CHECK(cuIpcGetMemHandle(&handle, memory));
    launch("after", 4);
}

static void timeline(void)
{
    CUdeviceptr managed;
    int done = 1;
    CHECK(cuMemcpyHtoD(memory, "text", 5));
    CHECK(cuMemAllocManaged(&managed, 4096, CU_MEM_ATTACH_GLOBAL));
    for (int i = 0; i < 10000; i++)
        launch("scatter", 1024);
    CHECK(launch_with("spin", 1, &done));
    CHECK(cuMemFree(managed));
}

static void slow(void)
{
    launch("slow", 4);
    launch("too_late", 4);
}

static void faults(void)
{
    launch("fault", 4);
    printf("error %d\n", (int)launch_with("after_the_fault", 4, NULL));
}

static void profiles_itself(void)
{
    void *handle, *cupti = dlopen(getenv("WARPCHECK_CUPTI"), RTLD_NOW);
    int (*subscribe)(void **, void (*)(void), void *) = dlsym(cupti, "cuptiSubscribe");
    printf("cuptiSubscribe gave %d\n", subscribe(&handle, once, NULL));
}

static void load_module(const char *path)
{
    static struct {
        size_t size;
        char bytes[1 << 20];
    } image;
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (file) {
        image.size = fread(image.bytes, 1, sizeof image.bytes, file);
        fclose(file);
    }
    CHECK(cuModuleLoadData(&module, &image));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"once", once},           {"shapes", shapes},
                     {"shrinks", shrinks},     {"host-faults", host_faults},
                     {"arguments", arguments}, {"hazards", hazards},
                     {"threads", threads},     {"contexts", contexts},
                     {"forks", forks},         {"shares", shares},
                     {"timeline", timeline},   {"slow", slow},
                     {"faults", faults},       {"profiles-itself", profiles_itself}};
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        CHECK(cuInit(0));
        use_device(0);
        load_module(argv[2]);
        CHECK(cuMemAlloc(&memory, 4096));
        scenarios[i].run();
        CHECK(cuMemFree(memory));
        puts("finished");
        return 0;
    }
    return 2;
}
