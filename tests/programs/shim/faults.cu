// Makes one unchecked call and leaks, then ends or misbehaves as the argument says.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

static void check(cudaError_t result)
{
    if (result != cudaSuccess)
        _exit(99);
}

static void first_work()
{
    void *memory;
    check(cudaMalloc(&memory, 64)); // @first_leak
    cudaMemset(memory, 0, 64);      // @unchecked
    puts("worked");
    fflush(stdout);
}

static void later_work()
{
    void *memory;
    check(cudaMalloc(&memory, 32)); // @later_leak
}

static void wait_for_file(const char *path)
{
    for (int tries = 0; tries < 60000 && access(path, F_OK) != 0; tries++)
        usleep(1000);
}

static void daemonise()
{
    if (fork())
        _exit(0);
    setsid();
    if (fork())
        _exit(0);
    for (int descriptor = 0; descriptor < 3; descriptor++)
        dup2(open("/dev/null", O_RDWR), descriptor);
    first_work();
    close(creat("started", 0666));
    wait_for_file("may-end");
}

// The data file gets descriptor 2.
static void close_everything()
{
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
    open("/dev/null", O_RDONLY);
    open("/dev/null", O_WRONLY);
    if (write(creat("data", 0666), "precious", 8) != 8)
        _exit(98);
}

static void on_many_threads()
{
    std::vector<std::thread> workers;
    pthread_barrier_t start;
    pthread_barrier_init(&start, nullptr, 64);
    for (int i = 0; i < 64; i++)
        workers.emplace_back([&start] {
            pthread_barrier_wait(&start);
            cudaEvent_t event;
            for (int round = 0; round < 100; round++) {
                check(cudaEventCreate(&event)); // @thread_leak
                if (round != 50)
                    check(cudaEventDestroy(event));
            }
        });
    for (auto &worker : workers)
        worker.join();
}

static void ask_often(long calls)
{
    for (int device; calls > 0; calls--)
        check(cudaGetDevice(&device)); // @asked
}

// CUDA calls are no cancellation points, however much the trace grows meanwhile.
static void *ask_while_cancelled(void *)
{
    pthread_cancel(pthread_self());
    ask_often(50000);
    return nullptr;
}

static void cancel_a_thread()
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, nullptr, ask_while_cancelled, nullptr);
    pthread_join(thread, &result);
    if (result == PTHREAD_CANCELED)
        _exit(96);
}

static void wait_on_fiber()
{
    check(cudaDeviceSynchronize());
}

// Its first frame lies right under a guard page.
static void on_a_fiber()
{
    const size_t page = 4096, size = 16 * page;
    char *memory = (char *)mmap(nullptr, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    mprotect(memory + page, size, PROT_READ | PROT_WRITE);
    ucontext_t fiber, caller;
    for (int round = 0; round < 50; round++) {
        getcontext(&fiber);
        fiber.uc_stack = {memory + page, 0, size};
        fiber.uc_link = &caller;
        makecontext(&fiber, wait_on_fiber, 0);
        swapcontext(&caller, &fiber);
    }
}

static void ask_in_handler(int)
{
    (void)cudaPeekAtLastError();
}

static void under_a_hail_of_signals()
{
    signal(SIGALRM, ask_in_handler);
    ualarm(50, 50);
    for (int i = 0; i < 100000; i++)
        if (cudaPeekAtLastError() == cudaErrorUnknown)
            break;
    ualarm(0, 0);
}

// Everything but the first two allocations comes past a small --trace-limit.
static void outgrow()
{
    void *early, *memory, *kept[3];
    cudaStream_t stream;
    check(cudaMalloc(&early, 8));
    ask_often(20000);
    check(cudaFree(early));
    for (int i = 0; i < 1000; i++) {
        check(cudaMalloc(&memory, 16)); // @outgrown_leak
        if (i % 100)
            check(cudaFree(memory));
    }
    for (void *&each : kept)
        check(cudaMalloc(&each, 8));
    for (void *each : kept)
        check(cudaFree(each));
    check(cudaStreamCreate(&stream)); // @outgrown_stream
    for (int i = 0; i < 5; i++)
        if (cudaFree(&memory) == cudaSuccess) // @refused
            _exit(97);
}

static void print_peak_memory()
{
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

// Three callers of one call site, at one depth of the stack though their frames differ.
static __attribute__((noinline)) void ask_below(size_t padding)
{
    volatile char *unused = (char *)alloca(padding);
    *unused = 0;
    ask_often(1);
    *unused = 1;
}

template <int padding> static __attribute__((noinline)) void ask_through()
{
    volatile char unused[padding] = {};
    ask_below(512 - padding);
    unused[0] = unused[1];
}

static void alternate_callers()
{
    for (int i = 0; i < 600; i++) {
        ask_through<64>();
        if (i % 2 == 0)
            ask_through<128>();
        if (i % 3 == 0)
            ask_through<256>();
    }
}

int main(int argc, char **argv)
{
    auto is = [&](const char *name) { return argc > 1 && strcmp(argv[1], name) == 0; };
    if (is("daemonises")) {
        daemonise();
        return 0;
    }
    if (is("signalled")) {
        under_a_hail_of_signals();
        return 0;
    }
    if (is("closes-first"))
        close_everything();
    if (is("cancels"))
        cancel_a_thread();
    first_work();
    if (is("killed"))
        raise(SIGKILL);
    if (is("aborts"))
        abort();
    if (is("segfaults"))
        *(volatile int *)(size_t)argc = 0;
    if (is("exits-raw"))
        _exit(3);
    if (is("execs"))
        execl(argv[0], argv[0], "returns", nullptr);
    if (is("forks") && fork() == 0)
        exit(0);
    if (is("forks"))
        wait(nullptr);
    if (is("closes"))
        close_everything();
    if (is("wanders") && chdir("/") != 0)
        return 1;
    if (is("waits"))
        pause();
    if (is("threads"))
        on_many_threads();
    if (is("fibers"))
        on_a_fiber();
    if (is("outgrows"))
        outgrow();
    if (is("alternates"))
        alternate_callers();
    for (int i = 2; is("asks") && i < argc; i++) {
        ask_often(atol(argv[i]));
        print_peak_memory();
    }
    later_work();
    return is("returns") ? 4 : 0;
}
