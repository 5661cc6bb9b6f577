/* Runs the rest of a grid whose blocks wait for each other. More and more of them become resident,
 * up to as many as an H100 could hold, and take turns on the launching thread. */
#include <time.h>

#include "emulator/execute/schedule.h"
#include "trace/kernel_names.h"

enum {
    BLOCKS_PER_MULTIPROCESSOR = 32,
    WARPS_PER_MULTIPROCESSOR = 64,
    DEFAULT_SPIN_LIMIT = 1 << 15,
    HOST_WAIT_NS = 10 * 1000 * 1000,
    MOST_HOST_WAITS = 200,
};

struct crowd {
    struct launch *launch;
    struct worker *worker;
    uint64_t most_resident;
    uint64_t resident_count;
    struct block *resident; /* oldest first */
    uint64_t idle_rounds;   /* since anything but spinning happened */
    uint32_t host_waits;
};

static uint64_t most_resident_blocks(const struct launch *launch)
{
    uint64_t by_warps = WARPS_PER_MULTIPROCESSOR / launch->warps_per_block;
    uint64_t by_shared = SHARED_BYTES_PER_MULTIPROCESSOR / launch->shared_bytes;
    return MULTIPROCESSORS * smaller(BLOCKS_PER_MULTIPROCESSOR, smaller(by_warps, by_shared));
}

static uint64_t oldest_left_by(const struct worker *worker)
{
    if (worker->parked)
        return worker->parked->number;
    if (worker->fault.status != ENGINE_OK)
        return worker->failed_block;
    return worker->batch.next < worker->batch.end ? worker->batch.next : NO_BATCH;
}

/* The oldest block not yet resident, or NULL. A worker may have begun it or seen it fail. */
static struct block *next_block(struct crowd *crowd)
{
    struct launch *launch = crowd->launch;
    struct schedule *schedule = launch->schedule;
    struct worker *owner = crowd->worker;
    for (uint32_t i = 1; i < schedule->worker_count; i++)
        if (oldest_left_by(schedule->workers[i]) < oldest_left_by(owner))
            owner = schedule->workers[i];

    struct block *block = owner->parked;
    uint64_t number = oldest_left_by(owner);
    if (owner->fault.status != ENGINE_OK && owner->failed_block <= number) {
        launch->last_block = owner->failed_block;
        escape_with(crowd->worker->escape, owner->fault.status, "%s", owner->fault.message);
    }
    if (block) {
        owner->parked = block->next;
        block_move(block, crowd->worker);
        return block;
    }
    if (number != NO_BATCH)
        return block_start(crowd->worker, owner->batch.next++);
    if (schedule->next_block < launch->block_count)
        return block_start(crowd->worker, schedule->next_block++);
    return NULL;
}

/* Doubles the resident blocks, as far as there are blocks and room. */
static bool start_blocks(struct crowd *crowd)
{
    uint64_t before = crowd->resident_count;
    uint64_t wanted = smaller(before ? 2 * before : 1, crowd->most_resident);
    struct block **end = &crowd->resident;
    while (*end)
        end = &(*end)->next;
    for (; crowd->resident_count < wanted && (*end = next_block(crowd)); end = &(*end)->next) {
        (*end)->next = NULL;
        crowd->resident_count++;
    }
    return crowd->resident_count > before;
}

/* Gives each resident block a turn. Returns the most hopeful outcome. */
static enum block_outcome run_resident(struct crowd *crowd)
{
    enum block_outcome best = BLOCK_STUCK;
    for (struct block **link = &crowd->resident, *block; (block = *link);) {
        enum block_outcome outcome = block_take_turn(block);
        if (outcome < best)
            best = outcome;
        if (outcome != BLOCK_FINISHED) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        block_free(block);
        crowd->resident_count--;
        crowd->launch->schedule->finished_blocks++;
    }
    return best;
}

static bool polls_host_memory(const struct crowd *crowd)
{
    for (const struct block *block = crowd->resident; block; block = block->next)
        if (block->polls_host_memory)
            return true;
    return false;
}

/* Another host thread may yet write what the kernel waits for. So might the launching one on a GPU,
 * where a launch returns at once; hence no verdict. */
static void wait_for_host(struct crowd *crowd)
{
    if (crowd->host_waits++ == MOST_HOST_WAITS) {
        char name[200];
        kernel_plain_name(crowd->launch->kernel->symbol->name, name, sizeof name);
        escape_with(crowd->worker->escape, ENGINE_UNSUPPORTED,
                    "%s waits for a write to pinned or managed memory, and on the CPU device a "
                    "launch returns only when its kernel has ended",
                    name);
    }
    nanosleep(&(struct timespec){.tv_nsec = HOST_WAIT_NS}, NULL);
    crowd->worker->changes++;
}

void crowd_run(struct launch *launch)
{
    struct crowd crowd = {.launch = launch,
                          .worker = launch->schedule->workers[0],
                          .most_resident = most_resident_blocks(launch)};
    const struct engine_launch *request = launch->request;
    uint64_t spin_limit = request->spin_limit ? request->spin_limit : DEFAULT_SPIN_LIMIT;
    crowd.worker->leads = true;
    while (crowd.resident || start_blocks(&crowd)) {
        uint64_t changes = crowd.worker->changes;
        enum block_outcome outcome = run_resident(&crowd);
        if (outcome == BLOCK_FINISHED || start_blocks(&crowd) || changes != crowd.worker->changes)
            crowd.idle_rounds = crowd.host_waits = 0;
        else if (outcome == BLOCK_BUSY)
            crowd.idle_rounds = 0;
        else if (outcome != BLOCK_STUCK && ++crowd.idle_rounds <= spin_limit)
            continue;
        else if (polls_host_memory(&crowd))
            wait_for_host(&crowd);
        else
            block_fault_looping(crowd.resident, outcome == BLOCK_STUCK);
    }
}
