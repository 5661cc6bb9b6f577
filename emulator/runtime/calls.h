/* What every runtime call shares: the lock, the error state, and the way to define one. */
#ifndef EMULATOR_RUNTIME_CALLS_H
#define EMULATOR_RUNTIME_CALLS_H

#include <cuda_runtime_api.h>
#include <pthread.h>

#include "trace/recorder.h"

extern const struct recorder *runtime_recorder;
extern const struct settings *runtime_settings;

enum call_needs {
    NEEDS_DRIVER,  /* works after a kernel's fault */
    NEEDS_QUEUE,   /* that too, but it waits, which a host function must not */
    NEEDS_CONTEXT, /* repeats that fault */
};

/* Takes the lock and returns the error, if any, that stops the call. */
cudaError_t call_enter(enum call_needs needs);
/* Drops the lock and keeps the result as the thread's last error. */
cudaError_t call_leave(cudaError_t result);

/* Stores a call's answer, if the program gave it a place. */
cudaError_t call_answer(int *to, int value);

/* Defines the entry point `name`. The block that follows is its body, and runs under the lock. */
#define RUNTIME_CALL(name, needs, parameters, arguments)                                           \
    static cudaError_t body_##name parameters;                                                     \
    static cudaError_t cpu_##name parameters                                                       \
    {                                                                                              \
        cudaError_t refusal = call_enter(needs);                                                   \
        return call_leave(refusal ? refusal : body_##name arguments);                              \
    }                                                                                              \
    static cudaError_t body_##name parameters

/* A row of a file's table of entry points. A table ends in a row with no name. */
struct entry_point {
    const char *name;
    runtime_function function;
    int only_in; /* a major version of the runtime; 0 for all */
};

/* clang-format off */
/* Compiles only if cpu_NAME has the signature that the toolkit declares for NAME. */
#define ENTRY(name) \
    {#name, (runtime_function)_Generic(&(name), __typeof__(&cpu_##name): cpu_##name), 0}
/* For an entry point that some toolkits do not declare, or declare differently. */
#define ENTRY_AS(name, function, only_in) {name, (runtime_function)(function), only_in}
/* CUDA 13 gave the plain name to the form that takes the data of a graph's edges. */
#define ENTRY_WITH_EDGE_DATA(name, without, with) \
    ENTRY_AS(name, without, 12), ENTRY_AS(name "_v2", with, 12), ENTRY_AS(name, with, 13)
/* clang-format on */

void calls_start(const struct recorder *recorder, const struct settings *settings);

/* The lock alone. False, with no lock taken, where the device's state must not be touched: in a
 * child forked after CUDA was used, and when a signal handler exits in the middle of a call. */
bool runtime_lock(void);
void runtime_unlock(void);
void runtime_await(pthread_cond_t *condition);

/* Calls made by this thread from now on are inside a host function, where CUDA forbids them. */
void calls_forbid_on_this_thread(void);

/* A kernel's fault stops all later work at once, but the program learns of it only at its next
 * wait. From then on every call that needs the context repeats it, even after a reset. */
void fault_raise(cudaError_t error);
cudaError_t fault_raised(void);
cudaError_t fault_reveal(void);

/* Tells the user, once, what was not run, and records the gap. */
void report_gap(enum trace_gap_scope scope, const char *what, const char *why, const char *remedy);
cudaError_t report_unsupported(const char *what);

#endif
