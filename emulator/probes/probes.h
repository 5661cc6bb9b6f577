/* How the engine tells the probes of an event. */
#ifndef EMULATOR_PROBES_PROBES_H
#define EMULATOR_PROBES_PROBES_H

#include "emulator/probes/probe.h"

extern const struct probe *const probes[];

/* Masks of the probes that want each event of a launch. */
struct listeners {
    uint32_t all;
    uint32_t on_worker_begin, on_worker_end, on_block_start, on_block_end, on_warp_start, on_exit;
    uint32_t on_divided_stretch, on_branch, on_load_group, on_bad_access, on_fence, on_heap;
    uint32_t on_barrier_arrive, on_barrier_release, on_meeting;
};

/* `subject` is a worker, a block or a warp. */
#define TELL_PROBES(event, subject)                                                                \
    FOR_EACH_LANE_IN (listener, (subject)->launch->listeners->event)                               \
    probes[listener]->event(subject, &(subject)->states[listener])

#define TELL_PROBES_OF(event, subject, ...)                                                        \
    FOR_EACH_LANE_IN (listener, (subject)->launch->listeners->event)                               \
    probes[listener]->event(subject, &(subject)->states[listener], __VA_ARGS__)

static inline uint32_t listeners_of(const struct launch *launch, const struct site *site,
                                    enum ptx_space space)
{
    return site->listeners[launch->is_resting][space] & launch->listeners->all;
}

static inline void probes_on_access(struct warp *warp, const struct access *access)
{
    FOR_EACH_LANE_IN (listener, listeners_of(warp->launch, access->site, access->space))
        probes[listener]->on_access(warp, &warp->states[listener], access);
}

void probes_begin_kernel(struct engine_kernel *kernel);
void probes_write_kernel(struct engine_kernel *kernel, const struct recorder *recorder);
void probes_free_kernel(struct engine_kernel *kernel);
void probes_begin_launch(struct launch *launch);
void probes_end_launch(struct launch *launch);

/* These give the subject its states, from its worker's arena. */
void probes_set_up_worker(struct worker *worker);
void probes_set_up_block(struct block *block);
/* After block->worker has changed. */
void probes_move_block(struct block *block);

#endif
