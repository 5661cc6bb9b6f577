#include "cupti/measuring.h"

#include <pthread.h>
#include <time.h>

#include "cupti/driver.h"
#include "cupti/hazards.h"
#include "cupti/run.h"
#include "cupti/selection.h"
#include "cupti/timeline.h"
#include "cupti/watchdog.h"
#include "trace/clock.h"
#include "trace/job.h"

#define LONGEST_WAIT_SECONDS 1

/* A measured launch holds this alone; every call that touches device memory shares it. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
/* Guards the profiler's state, which a context's end also reaches. */
static pthread_mutex_t profiler_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static const struct profiler *_Atomic profiler;
static _Atomic uint64_t spent_ns;
static _Atomic bool has_begun_early;

static _Thread_local struct {
    bool holds_gate;
    const struct profiler *profiler; /* while it measures a launch */
    struct candidate *candidate;
    struct launch launch;
    uint64_t start_ns;
} thread;

static void start_timeline(void)
{
    struct problem problem;
    bool started = timeline_start(&problem);
    if (!started)
        run_record_problem(TRACE_GAP_KERNELS, "the timeline", &problem);
    run_record_measure(started ? TRACE_MEASURE_TIMELINE : TRACE_MEASURE_NONE);
}

static void fall_back_to_timeline(const struct problem *problem)
{
    pthread_mutex_lock(&profiler_lock);
    const struct profiler *stopped = profiler;
    profiler = NULL;
    if (stopped) {
        stopped->release(NULL);
        run_record_problem(TRACE_GAP_KERNELS, stopped->what, problem);
        start_timeline();
    }
    pthread_mutex_unlock(&profiler_lock);
}

/* Replay restores device memory, and so could undo what a peer has written. */
static void avoid_shared_memory(void)
{
    struct problem problem;
    problem_set(
        &problem,
        "ask for --measure counters if nothing else writes it meanwhile, or for --measure lines",
        "the program shares device memory with another process or GPU");
    if (!run.settings->measure)
        fall_back_to_timeline(&problem);
}

void measuring_start(void)
{
    enum trace_measure measure = run.settings->measure;
    if (!measure && job_of_this_process().rank) {
        run.recorder->gap(TRACE_GAP_KERNELS, counters_profiler.what,
                          "replaying kernels could hang the other ranks of this job",
                          "run one rank alone, or ask for --measure counters");
        measure = TRACE_MEASURE_TIMELINE;
    }
    if (measure == TRACE_MEASURE_TIMELINE) {
        start_timeline();
        return;
    }
    profiler = measure == TRACE_MEASURE_LINES ? &lines_profiler : &counters_profiler;
    run_record_measure(measure ? measure : TRACE_MEASURE_COUNTERS);
}

static void leave_gate(void)
{
    if (thread.holds_gate)
        pthread_rwlock_unlock(&gate);
    thread.holds_gate = false;
}

static const char *take_gate_alone(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += LONGEST_WAIT_SECONDS;
    thread.holds_gate = pthread_rwlock_clockwrlock(&gate, CLOCK_MONOTONIC, &deadline) == 0;
    return thread.holds_gate ? NULL : "another thread stayed inside a CUDA call";
}

static bool is_within_budget(void)
{
    if ((double)spent_ns < run.settings->measure_seconds * 1e9)
        return true;
    selection_postpone(thread.candidate, "the time for measuring was used up",
                       "choose kernels with --kernel, or raise --measure-seconds");
    return false;
}

/* Takes the gate if the launch may be measured. Its arguments are checked if `data` is given. */
static bool clear_the_way(const struct function *function, const CUpti_CallbackData *data)
{
    const char *why = hazard_of_kernel(&thread.launch);
    if (!why)
        why = take_gate_alone();
    if (!why && (why = hazard_of_captures())) {
        /* A kernel that is being captured may yet be launched for real. */
        selection_postpone(thread.candidate, why, "launch it once outside a graph");
        return false;
    }
    if (!why && data)
        why = hazard_of_arguments(function, data);
    if (!why)
        why = hazard_of_earlier_work(thread.launch.context);
    if (why && data)
        selection_settle(thread.candidate, why, CPU_DEVICE_REMEDY);
    return !why;
}

/* On success the profiler's lock stays held. */
static const struct profiler *begin_profiling(void)
{
    struct problem problem;
    pthread_mutex_lock(&profiler_lock);
    const struct profiler *chosen = profiler;
    if (chosen && chosen->begin(&thread.launch, &problem))
        return chosen;
    if (chosen)
        fall_back_to_timeline(&problem);
    pthread_mutex_unlock(&profiler_lock);
    return NULL;
}

static bool is_wanted(const char *kernel, CUcontext context, CUdevice device)
{
    struct trace_call *call = run.recorder->current_call();
    if (!call || call->operation != TRACE_OP_LAUNCH || !call->block[0] || !context || !kernel)
        return false;
    thread.launch = (struct launch){.context = context, .device = device, .call = call};
    thread.candidate = selection_find(&thread.launch, kernel);
    thread.start_ns = trace_now_ns();
    return thread.candidate && is_within_budget();
}

/* The time goes on our account, not on the call's. */
static void stand_back(void)
{
    leave_gate();
    uint64_t lost_ns = trace_now_ns() - thread.start_ns;
    spent_ns += lost_ns;
    thread.launch.call->start_ns += lost_ns;
}

void measuring_expect(const char *kernel)
{
    const struct profiler *chosen = profiler;
    CUcontext context = NULL;
    CUdevice device;
    if (!chosen || !chosen->begins_early || has_begun_early ||
        driver.CtxGetCurrent(&context) != CUDA_SUCCESS || !context ||
        driver.CtxGetDevice(&device) != CUDA_SUCCESS || !is_wanted(kernel, context, device))
        return;
    if (clear_the_way(NULL, NULL) && begin_profiling()) {
        has_begun_early = true;
        pthread_mutex_unlock(&profiler_lock);
    }
    stand_back();
}

static void undo_early_beginning(void)
{
    pthread_mutex_lock(&profiler_lock);
    if (has_begun_early && profiler)
        profiler->release(NULL);
    has_begun_early = false;
    pthread_mutex_unlock(&profiler_lock);
}

static void try_to_measure(const struct function *function, const CUpti_CallbackData *data,
                           CUdevice device)
{
    if (!data->functionParams || !is_wanted(data->symbolName, data->context, device))
        return;
    /* Asked again behind the gate, where another thread may just have taken the last turn. */
    if (!clear_the_way(function, data) || !selection_find(&thread.launch, data->symbolName) ||
        !(thread.profiler = begin_profiling())) {
        stand_back();
        return;
    }
    has_begun_early = false;
    thread.launch.call->flags |= TRACE_CALL_MEASURED;
    watchdog_watch(thread.launch.kernel);
}

static void end_measurement(uint32_t launch_result)
{
    struct problem problem;
    enum outcome outcome = thread.profiler->end(&thread.launch, &problem);
    watchdog_watch(NULL);
    if (launch_result != CUDA_SUCCESS)
        selection_settle(thread.candidate, "its launch failed", "fix that first");
    else if (outcome != OUTCOME_FAILED)
        selection_settle(thread.candidate, outcome == OUTCOME_MEASURED ? NULL : problem.why,
                         problem.remedy);
    if (outcome == OUTCOME_FAILED)
        fall_back_to_timeline(&problem);
    thread.profiler = NULL;
    pthread_mutex_unlock(&profiler_lock);
    spent_ns += trace_now_ns() - thread.start_ns;
}

void measuring_enter(const struct function *function, const CUpti_CallbackData *data,
                     CUdevice device)
{
    if (function->role == ROLE_SHARES_MEMORY)
        avoid_shared_memory();
    else if (function->role == ROLE_ALLOCATES_MANAGED)
        timeline_add_unified_memory();
    else if (function->role == ROLE_PINS_MEMORY)
        hazards_memory_is_pinned();
    else if (function->role == ROLE_ENDS_CONTEXT)
        timeline_flush();
    if (!profiler || function->role == ROLE_NONE)
        return;
    if (function->role == ROLE_GRAPH_LAUNCH)
        run.recorder->gap(TRACE_GAP_KERNELS, "the kernels inside CUDA graphs",
                          "CUPTI cannot tell their counts apart",
                          "launch them once outside a graph");
    if (function->role == ROLE_LAUNCH)
        try_to_measure(function, data, device);
    if (!thread.holds_gate)
        thread.holds_gate = pthread_rwlock_rdlock(&gate) == 0;
    if (has_begun_early && (function->role == ROLE_LAUNCH || function->role == ROLE_GRAPH_LAUNCH))
        undo_early_beginning();
}

void measuring_leave(const struct function *function, const CUpti_CallbackData *data,
                     uint32_t result)
{
    if (thread.profiler)
        end_measurement(result);
    else if (function->role == ROLE_BEGINS_CAPTURE && result == CUDA_SUCCESS)
        hazards_capture_begins(function, data);
    else if (function->role == ROLE_ENDS_CAPTURE &&
             result != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
        hazards_capture_ends(function, data);
    leave_gate();
}

void measuring_context_ends(CUcontext context)
{
    pthread_mutex_lock(&profiler_lock);
    if (profiler)
        profiler->release(context);
    pthread_mutex_unlock(&profiler_lock);
}

void measuring_abandon(void)
{
    profiler = NULL;
    if (thread.profiler) {
        watchdog_watch(NULL);
        thread.profiler = NULL;
        pthread_mutex_unlock(&profiler_lock);
    }
    leave_gate();
}

/* Nothing is pending between launches, so exit needs no call to a profiler. */
void measuring_finish(void)
{
    profiler = NULL;
    selection_record_gaps();
}
