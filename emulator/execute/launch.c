/* A launch from its request to its records. */
#include <errno.h>
#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/decode/decoder.h"
#include "emulator/execute/rest.h"
#include "emulator/execute/schedule.h"
#include "emulator/probes/defects.h"
#include "emulator/probes/probes.h"

enum {
    SHARED_GRANULE = 128,
    GRID_WORKSPACE_BYTES = 256,
};

static void check_shape(struct launch *launch)
{
    const struct engine_launch *request = launch->request;
    const struct engine_kernel *kernel = launch->kernel;
    uint64_t threads =
        smaller((uint64_t)request->block[0] * request->block[1], UINT32_MAX) * request->block[2];
    uint64_t shared = request->dynamic_shared_bytes
                          ? kernel->dynamic_shared_address + request->dynamic_shared_bytes
                          : FIRST_SHARED_ADDRESS + kernel->static_shared_bytes;
    if (threads == 0 || threads > MAX_WARPS * WARP_SIZE || shared > SHARED_BYTES_PER_MULTIPROCESSOR)
        escape_with(&launch->escape, ENGINE_UNSUPPORTED,
                    "%s cannot run with %llu threads and %llu bytes of shared memory a block",
                    kernel->symbol->name, (unsigned long long)threads,
                    (unsigned long long)shared - FIRST_SHARED_ADDRESS);
    launch->block_count = (uint64_t)request->grid[0] * request->grid[1] * request->grid[2];
    launch->warps_per_block = (threads + WARP_SIZE - 1) / WARP_SIZE;
    launch->shared_bytes = align_up(shared, SHARED_GRANULE);
}

static void copy_arguments(struct launch *launch)
{
    const struct ptx_function *kernel = &launch->kernel->symbol->function;
    launch->argument_span.size = kernel->argument_bytes;
    launch->argument_span.bytes = arena_allocate(&launch->arena, kernel->argument_bytes);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const struct ptx_variable *parameter = &kernel->parameters[i]->variable;
        memcpy(launch->argument_span.bytes + parameter->address, launch->request->arguments[i],
               parameter->size);
    }
}

static void run_crowd(void *launch)
{
    crowd_run(launch);
}

static void run(void *context)
{
    struct launch *launch = context;
    const struct engine_launch *request = launch->request;
    check_shape(launch);
    copy_arguments(launch);
    struct repeats *repeats = repeats_find(launch);
    launch->is_resting = !request->count || (repeats && repeats_allow_rest(repeats, launch));
    probes_begin_launch(launch);

    struct worker *first = worker_create(launch);
    if (!first)
        escape_with(&launch->escape, ENGINE_OUT_OF_MEMORY, "the CPU device ran out of host memory");
    batches_run(first);
    workers_join(launch);
    if (!escape_try(first->escape, &first->error, run_crowd, launch))
        escape_with(&launch->escape, first->error.status, "%s", first->error.message);
    for (uint32_t i = 0; repeats && i < launch->schedule->worker_count; i++)
        repeats->watched_statements += launch->schedule->workers[i]->statements;
}

static void finish(void *context)
{
    struct launch *launch = context;
    struct schedule *schedule = launch->schedule;
    progress_erase(&schedule->progress);
    for (uint32_t i = 0; i < schedule->worker_count; i++) {
        struct worker *worker = schedule->workers[i];
        worker->escape = worker->arena.escape = &launch->escape;
        TELL_PROBES(on_worker_end, worker);
    }
    probes_end_launch(launch);
    uint64_t launches = launch->is_resting ? 0 : ++launch->kernel->launches;
    if (launch->status != ENGINE_OK || __builtin_popcountll(launches) == 1)
        probes_write_kernel(launch->kernel, launch->recorder);
    defects_write_new(launch);
}

static void prepare(void *context)
{
    const struct launch *launch = context;
    struct engine_kernel *kernel = launch->kernel;
    struct engine_module *module = kernel->module;
    if (!kernel->is_decoded) {
        kernel->stretches = NULL;
        kernel->stretch_count = 0;
        decode_kernel(kernel);
    }
    if (!kernel->states)
        probes_begin_kernel(kernel);
    if (launch->request->is_cooperative && !module->grid_workspace)
        module->grid_workspace = module->memory.allocate(
            module->memory.context, GRID_WORKSPACE_BYTES, GRID_WORKSPACE_BYTES);
}

bool engine_run(struct engine_kernel *kernel, const struct engine_launch *request,
                const struct recorder *recorder, struct engine_error *error)
{
    /* The program may have changed the rounding mode, or been built to flush subnormals. */
    int saved_errno = errno;
    fenv_t saved_environment;
    fegetenv(&saved_environment);
    fesetenv(FE_DFL_ENV);
    /* A cancelled thread would leave its helpers running on its stack. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    struct listeners listeners = {0};
    struct schedule schedule = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                .batch_ended = PTHREAD_COND_INITIALIZER};
    struct launch launch = {.kernel = kernel,
                            .request = request,
                            .recorder = recorder,
                            .listeners = &listeners,
                            .schedule = &schedule,
                            .most_workers = 1,
                            .last_block = UINT64_MAX};
    launch.arena.escape = &launch.escape;
    bool succeeded = escape_try(&kernel->module->escape, error, prepare, &launch);
    if (succeeded) {
        kernel->module->arena.escape = &launch.escape;
        launch.status = escape_try(&launch.escape, error, run, &launch) ? ENGINE_OK : error->status;
        succeeded = escape_try(&launch.escape, error, finish, &launch) && !launch.status;
        kernel->module->arena.escape = &kernel->module->escape;
    }
    for (uint32_t i = 0; i < schedule.worker_count; i++) {
        arena_free(&schedule.workers[i]->arena);
        arena_free(&schedule.workers[i]->strings);
        free(schedule.workers[i]);
    }
    arena_free(&launch.arena);

    pthread_setcancelstate(cancel_state, NULL);
    fesetenv(&saved_environment);
    errno = saved_errno;
    return succeeded;
}
