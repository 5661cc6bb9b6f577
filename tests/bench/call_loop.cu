// call_loop N [malloc]: makes the cheapest runtime call N times, or calls malloc instead. Prints
// the CPU seconds that this thread took for it.
#include <cstdio>
#include <cstdlib>
#include <ctime>

static void *volatile kept;

static double thread_seconds()
{
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void call(bool allocates)
{
    int device;
    if (allocates)
        kept = malloc(16);
    else
        cudaGetDevice(&device);
}

int main(int argc, char **argv)
{
    call(argc > 2);
    double start = thread_seconds();
    for (long calls = argc > 1 ? atol(argv[1]) - 1 : 0; calls > 0; calls--)
        call(argc > 2);
    printf("seconds %g\n", thread_seconds() - start);
    return 0;
}
