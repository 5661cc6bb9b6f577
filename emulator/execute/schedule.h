/* How a grid's blocks are given to workers. */
#ifndef EMULATOR_EXECUTE_SCHEDULE_H
#define EMULATOR_EXECUTE_SCHEDULE_H

#include <pthread.h>

#include "emulator/execute/progress.h"

enum {
    MAX_WORKERS = SETTINGS_MAX_CPU_THREADS
};

struct schedule {
    struct worker *workers[MAX_WORKERS]; /* the launching thread's comes first */
    uint32_t worker_count;
    uint32_t helper_count; /* threads to join */
    bool has_considered_helpers;

    /* The rest needs the lock. */
    pthread_mutex_t lock;
    pthread_cond_t batch_ended;
    uint64_t next_block;
    uint64_t finished_blocks;
    uint64_t batch_size;
    /* A block has failed or waits for later ones, so the workers leave their blocks. */
    bool is_stopping;
    struct progress progress;
};

/* batches.c. Runs blocks until none is left or the schedule stops. What it leaves unfinished is in
 * worker->parked and worker->batch. */
void batches_run(struct worker *worker);

/* workers.c */
/* NULL when memory has run out. */
struct worker *worker_create(struct launch *launch);
void workers_join(struct launch *launch);

/* crowd.c. Runs what the batches have left, on the launching thread. */
void crowd_run(struct launch *launch);

#endif
