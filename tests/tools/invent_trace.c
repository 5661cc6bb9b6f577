/* Writes a trace that no test machine could record: huge, timed, or full of awkward text.
 *
 * Usage: invent_trace TRACE SCRIPT NAME LEAKS STEPS [timed]
 * Lines 1 to LEAKS of SCRIPT leak. The two lines after them launch the kernel NAME and wait, STEPS
 * times. NAME is also the function and the program's argument. */
#include <stdlib.h>
#include <string.h>

#include "trace/writer.h"

#define WRITE(kind, type, ...)                                                                     \
    trace_write(writer, kind, &(struct type){__VA_ARGS__}, sizeof(struct type), NULL, 0)

enum {
    CALLERS = 6,
    STREAMS = 3,
    STEP_NS = 10000,
};

static struct trace_writer *writer;

static uint32_t text(const char *text)
{
    return (uint32_t)trace_write_text(writer, text);
}

static uint64_t stack_at(const char *script, const char *function, uint32_t line)
{
    struct trace_frame frames[1 + CALLERS];
    for (uint32_t i = 0; i <= CALLERS; i++)
        frames[i] = (struct trace_frame){.file = text(i ? "/project/callers.py" : script),
                                         .function = text(i ? "caller" : function),
                                         .line = i ? i : line};
    trace_write(writer, TRACE_STACK, &(struct trace_stack){line}, sizeof(struct trace_stack),
                frames, sizeof frames);
    return line;
}

static void write_steps(uint64_t launch, uint64_t wait, const char *name, uint64_t steps,
                        bool is_timed)
{
    uint64_t kernel = text(name);
    uint64_t launch_name = text("cudaLaunchKernel");
    uint64_t wait_name = text("cudaDeviceSynchronize");
    for (uint64_t step = 1; step <= steps; step++) {
        uint64_t now = step * STEP_NS;
        uint64_t stream = 7 + step % STREAMS;
        WRITE(TRACE_CALL, trace_call, .stack = launch, .name = launch_name, .thread = 1,
              .operation = TRACE_OP_LAUNCH, .kernel = kernel, .stream = stream, .start_ns = now,
              .duration_ns = 1000, .grid = {1024, 1, 1}, .block = {256, 1, 1});
        WRITE(TRACE_CALL, trace_call, .stack = wait, .name = wait_name, .thread = 1,
              .operation = TRACE_OP_DEVICE_WAIT, .start_ns = now + 1000, .duration_ns = 6000);
        if (is_timed)
            WRITE(TRACE_ACTIVITY, trace_activity, .kind = TRACE_ACTIVITY_KERNEL, .kernel = kernel,
                  .stream = stream, .start_ns = now + 2000, .duration_ns = 4000);
    }
}

int main(int argc, char **argv)
{
    writer = argc >= 6 ? trace_writer_create(argv[1]) : NULL;
    if (!writer)
        return 2;
    const char *script = argv[2];
    const char *name = argv[3];
    uint32_t leaks = (uint32_t)strtoul(argv[4], NULL, 10);
    bool is_timed = argc > 6;
    trace_write(writer, TRACE_PROCESS, &(struct trace_process){.pid = 1},
                sizeof(struct trace_process), name, strlen(name) + 1);
    WRITE(TRACE_DEVICE, trace_device, .kind = TRACE_DEVICE_GPU, .name = text("Made-up GPU"));
    WRITE(TRACE_MEASURING, trace_measuring,
          .measure = is_timed ? TRACE_MEASURE_TIMELINE : TRACE_MEASURE_NONE);
    for (uint32_t line = 1; line <= leaks; line++)
        WRITE(TRACE_CALL, trace_call, .stack = stack_at(script, name, line), .thread = 1,
              .name = text("cudaMalloc"), .operation = TRACE_OP_ALLOCATE, .start_ns = STEP_NS,
              .object = (uint64_t)line << 24, .bytes = line, .memory = TRACE_MEMORY_DEVICE);
    uint64_t launch = stack_at(script, name, leaks + 1);
    uint64_t wait = stack_at(script, name, leaks + 2);
    write_steps(launch, wait, name, strtoull(argv[5], NULL, 10), is_timed);
    WRITE(TRACE_EXIT, trace_exit, .status = 0);
    trace_writer_close(writer);
    return 0;
}
