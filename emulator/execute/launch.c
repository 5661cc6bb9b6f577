/* Runs a grid. One block at a time is enough unless blocks wait for each other; then more are
 * started, up to as many as an H100 could hold. */
#include <errno.h>
#include <fenv.h>
#include <stdio.h>
#include <string.h>

#include "emulator/decode/decoder.h"
#include "emulator/execute/machine.h"
#include "emulator/probes/defects.h"
#include "emulator/probes/probes.h"

enum {
    BLOCKS_PER_MULTIPROCESSOR = 32,
    WARPS_PER_MULTIPROCESSOR = 64,
    SHARED_BYTES_PER_MULTIPROCESSOR = 228 << 10,
    SHARED_GRANULE = 128,
    DEFAULT_SPIN_LIMIT = 1 << 23,
    GRID_WORKSPACE_BYTES = 256,
};

struct grid {
    struct launch *launch;
    uint64_t block_count;
    uint64_t started;
    uint64_t most_resident;
    uint64_t resident_count;
    struct block *resident; /* oldest first */
    uint64_t idle_turns;    /* of warps, since anything but spinning happened */
};

static uint64_t most_resident_blocks(const struct launch *launch)
{
    uint64_t by_warps = WARPS_PER_MULTIPROCESSOR / launch->warps_per_block;
    uint64_t by_shared = SHARED_BYTES_PER_MULTIPROCESSOR / launch->shared_bytes;
    return MULTIPROCESSORS * smaller(BLOCKS_PER_MULTIPROCESSOR, smaller(by_warps, by_shared));
}

/* Doubles the resident blocks, as far as there are blocks and room. */
static bool start_blocks(struct grid *grid)
{
    uint64_t count = grid->resident_count ? grid->resident_count : 1;
    count = smaller(count, smaller(grid->block_count - grid->started,
                                   grid->most_resident - grid->resident_count));
    struct block **end = &grid->resident;
    while (*end)
        end = &(*end)->next;
    for (uint64_t i = 0; i < count; i++) {
        *end = block_start(grid->launch->worker, grid->started++);
        end = &(*end)->next;
    }
    grid->resident_count += count;
    return count > 0;
}

/* Gives each resident block a turn. Returns the most hopeful outcome. */
static enum block_outcome run_resident(struct grid *grid)
{
    enum block_outcome best = BLOCK_STUCK;
    for (struct block **link = &grid->resident, *block; (block = *link);) {
        enum block_outcome outcome = block_take_turn(block);
        if (outcome < best)
            best = outcome;
        if (outcome == BLOCK_SPINNING)
            grid->idle_turns += count_lanes(block->live_warps);
        if (outcome != BLOCK_FINISHED) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        block->next = block->worker->free_blocks;
        block->worker->free_blocks = block;
        grid->resident_count--;
    }
    return best;
}

static void run_grid(struct launch *launch)
{
    const struct engine_launch *request = launch->request;
    struct grid grid = {.launch = launch,
                        .block_count = launch->block_count,
                        .most_resident = most_resident_blocks(launch)};
    uint64_t spin_limit = request->spin_limit ? request->spin_limit : DEFAULT_SPIN_LIMIT;
    while (grid.resident || start_blocks(&grid)) {
        uint64_t changes = launch->changes;
        enum block_outcome outcome = run_resident(&grid);
        bool has_progressed = outcome == BLOCK_FINISHED || start_blocks(&grid) ||
                              outcome == BLOCK_BUSY || changes != launch->changes;
        if (has_progressed)
            grid.idle_turns = 0;
        else if (outcome == BLOCK_STUCK)
            block_fault_looping(grid.resident, "every running thread waits or loops for ever");
        else if (grid.idle_turns > spin_limit)
            block_fault_looping(grid.resident, "gave up on threads that keep polling memory which "
                                               "no thread writes");
    }
}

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

static void set_up_worker(struct worker *worker)
{
    const struct engine_kernel *kernel = worker->launch->kernel;
    worker->free_frames = arena_allocate(&worker->arena, kernel->function_count * sizeof(void *));
    worker->recent = arena_allocate(&worker->arena, kernel->site_count * sizeof(void *));
    probes_set_up_worker(worker);
    worker->stretch_counts =
        arena_allocate(&worker->arena, kernel->stretch_count * sizeof *worker->stretch_counts);
}

static void run(void *context)
{
    struct launch *launch = context;
    check_shape(launch);
    copy_arguments(launch);
    probes_begin_launch(launch);
    set_up_worker(launch->worker);
    run_grid(launch);
}

static void finish(void *context)
{
    struct launch *launch = context;
    if (launch->worker->stretch_counts)
        TELL_PROBES(on_worker_end, launch->worker);
    probes_end_launch(launch);
    uint64_t launches = launch->is_resting ? 0 : ++launch->kernel->launches;
    if (launch->status != ENGINE_OK || __builtin_popcountll(launches) == 1)
        probes_write_kernel(launch->kernel, launch->recorder);
    defects_write_new(launch->kernel, launch->recorder);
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

size_t engine_thread_count(void)
{
    return 0;
}

bool engine_run(struct engine_kernel *kernel, const struct engine_launch *request,
                const struct recorder *recorder, struct engine_error *error)
{
    /* The program may have changed the rounding mode, or been built to flush subnormals. */
    int saved_errno = errno;
    fenv_t saved_environment;
    fegetenv(&saved_environment);
    fesetenv(FE_DFL_ENV);

    struct listeners listeners = {0};
    struct launch launch = {.kernel = kernel,
                            .request = request,
                            .recorder = recorder,
                            .is_resting = !request->count,
                            .listeners = &listeners,
                            .most_workers = 1};
    struct worker worker = {
        .launch = &launch, .escape = &launch.escape, .arena.escape = &launch.escape};
    launch.arena.escape = &launch.escape;
    launch.worker = &worker;
    bool succeeded = escape_try(&kernel->module->escape, error, prepare, &launch);
    if (succeeded) {
        kernel->module->arena.escape = &launch.escape;
        launch.status = escape_try(&launch.escape, error, run, &launch) ? ENGINE_OK : error->status;
        succeeded = escape_try(&launch.escape, error, finish, &launch) && !launch.status;
        kernel->module->arena.escape = &kernel->module->escape;
    }
    arena_free(&worker.arena);
    arena_free(&launch.arena);

    fesetenv(&saved_environment);
    errno = saved_errno;
    return succeeded;
}
