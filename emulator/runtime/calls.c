#include "emulator/runtime/calls.h"

#include <stdio.h>
#include <string.h>

#include "emulator/hazards/definedness.h"
#include "emulator/host/device_pointers.h"
#include "emulator/runtime/queue.h"
#include "trace/map.h"

const struct recorder *runtime_recorder;
const struct settings *runtime_settings;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialised, forked_after_use;
static cudaError_t raised_fault, revealed_fault;
static struct map reported_gaps;

static _Thread_local bool holds_lock, in_host_function;
static _Thread_local int programs_cancel_state;
static _Thread_local unsigned calls_without_lock;
static _Thread_local cudaError_t last_error;

static void after_fork_in_child(void)
{
    forked_after_use = initialised;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void calls_start(const struct recorder *recorder, const struct settings *settings)
{
    if (!runtime_recorder)
        pthread_atfork(NULL, NULL, after_fork_in_child);
    runtime_recorder = recorder;
    runtime_settings = settings;
}

bool runtime_lock(void)
{
    if (forked_after_use || holds_lock)
        return false;
    holds_lock = true;
    /* A thread that was cancelled in a wait, or while it printed, would die with the lock. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &programs_cancel_state);
    pthread_mutex_lock(&lock);
    return true;
}

void runtime_unlock(void)
{
    pthread_mutex_unlock(&lock);
    holds_lock = false;
    pthread_setcancelstate(programs_cancel_state, NULL);
}

void runtime_await(pthread_cond_t *condition)
{
    pthread_cond_wait(condition, &lock);
}

void calls_forbid_on_this_thread(void)
{
    in_host_function = true;
}

cudaError_t call_enter(enum call_needs needs)
{
    if (!runtime_lock()) {
        calls_without_lock++;
        return forked_after_use ? cudaErrorInitializationError : cudaErrorCudartUnloading;
    }
    if (!initialised)
        device_pointers_watch();
    initialised = true;
    if (needs == NEEDS_DRIVER)
        return cudaSuccess;
    if (in_host_function)
        return cudaErrorNotPermitted;
    return needs == NEEDS_CONTEXT ? revealed_fault : cudaSuccess;
}

static void unlock_after_call(void)
{
    queue_wait_for_room();
    runtime_unlock();
}

/* What a refused call was to write stays unwritten, which is only a symptom. */
static bool leaves_memory_unwritten(cudaError_t result)
{
    const struct trace_call *call = runtime_recorder->current_call();
    uint64_t operation = call ? call->operation : TRACE_OP_OTHER;
    return result == cudaErrorNotSupported || operation == TRACE_OP_COPY ||
           operation == TRACE_OP_FILL || operation == TRACE_OP_LAUNCH ||
           operation == TRACE_OP_GRAPH_LAUNCH;
}

cudaError_t call_leave(cudaError_t result)
{
    if (result != cudaSuccess && leaves_memory_unwritten(result))
        definedness_forget_all();
    if (calls_without_lock > 0)
        calls_without_lock--;
    else
        unlock_after_call();
    if (result != cudaSuccess && result != cudaErrorNotReady)
        last_error = result;
    return result;
}

cudaError_t call_answer(int *to, int value)
{
    if (!to)
        return cudaErrorInvalidValue;
    *to = value;
    return cudaSuccess;
}

void fault_raise(cudaError_t error)
{
    if (!raised_fault)
        raised_fault = error;
}

cudaError_t fault_raised(void)
{
    return raised_fault;
}

cudaError_t fault_reveal(void)
{
    revealed_fault = raised_fault;
    return revealed_fault;
}

void report_gap(enum trace_gap_scope scope, const char *what, const char *why, const char *remedy)
{
    char line[2048];
    snprintf(line, sizeof line, "did not run %s: %s; %s", what, why, remedy);
    struct map_entry *entry = map_add(&reported_gaps, line, strlen(line));
    if (entry && entry->number++ > 0)
        return;
    runtime_recorder->say("%s", line);
    runtime_recorder->gap(scope, what, why, remedy);
}

cudaError_t report_unsupported(const char *what)
{
    report_gap(TRACE_GAP_EXECUTION, what, "it is not emulated", "run the program on a GPU");
    return cudaErrorNotSupported;
}

static cudaError_t cpu_cudaPeekAtLastError(void)
{
    return last_error;
}

static cudaError_t cpu_cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const struct entry_point error_entries[] = {
    ENTRY(cudaPeekAtLastError),
    ENTRY(cudaGetLastError),
    {0},
};
