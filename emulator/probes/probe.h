/* A probe listens to a launch. To add one, write its file and list it in probes.c. It may leave out
 * any event, and then costs nothing there.
 *
 * Blocks run on several threads, the workers. What a probe may assume:
 * - The events of one block come one at a time. Between two of them the block may move to another
 *   worker, so its state must not point into a worker's.
 * - Only the leading block, the oldest unfinished one, runs instructions that order global memory:
 *   atomics and volatile, relaxed, acquire or release accesses that may reach it, fences beyond the
 *   block, malloc and free. So those events come one at a time, in the order that one worker would
 *   give them, and what only they touch needs no lock.
 * - All other events of different blocks may come at once.
 * - Kernel, launch and worker events come on the launching thread, while no block runs.
 *
 * A fault leaves the running handler by longjmp, as does an arena that runs out, so hold no lock
 * across either. Blocks may then get no on_block_end, but on_worker_end and on_launch_end come. */
#ifndef EMULATOR_PROBES_PROBE_H
#define EMULATOR_PROBES_PROBE_H

#include "emulator/execute/access.h"

/* A probe's own memory, of the sizes that it asked for, zeroed at first. Those below the level of
 * an event are NULL. Blocks and warps are used again within a launch, with their state as it was
 * left. Memory of other sizes comes from the arena of the module, the launch or the worker. */
struct probe_states {
    void *kernel; /* lasts as long as the module */
    void *launch;
    void *worker;
    void *block;
    void *warp;
};

struct probe {
    size_t kernel_state_size;
    size_t launch_state_size;
    size_t worker_state_size;
    size_t block_state_size;
    size_t warp_state_size;
    /* It also hears resting launches: those outside --kernel, and those that repeat earlier ones.
     * For what later checks rely on, such as which bytes have been written. */
    bool never_rests;

    /* Whether on_access is wanted there; asked once. A generic site is asked for each space. */
    bool (*hears)(const struct site *site, enum ptx_space space, bool is_resting);

    /* Before the kernel's first launch. This one allocates from the module's arena. */
    void (*on_kernel_begin)(struct engine_kernel *kernel, const struct probe_states *states);
    /* Write what is held back: after launches 1, 2, 4, 8..., after a fault, and at the end. */
    void (*on_kernel_write)(struct engine_kernel *kernel, const struct probe_states *states,
                            const struct recorder *recorder);
    void (*on_kernel_free)(struct engine_kernel *kernel, const struct probe_states *states);

    /* False if the probe has no interest in this launch, and wants none of its other events. */
    bool (*on_launch_begin)(struct launch *launch, const struct probe_states *states);
    /* launch->status says how it ended. */
    void (*on_launch_end)(struct launch *launch, const struct probe_states *states);
    void (*on_worker_begin)(struct worker *worker, const struct probe_states *states);
    /* The place to merge what the worker gathered. */
    void (*on_worker_end)(struct worker *worker, const struct probe_states *states);

    void (*on_block_start)(struct block *block, const struct probe_states *states);
    void (*on_block_end)(struct block *block, const struct probe_states *states);
    /* After on_block_start. */
    void (*on_warp_start)(struct warp *warp, const struct probe_states *states);
    /* warp->lanes are about to exit, from warp->stretch. */
    void (*on_exit)(struct warp *warp, const struct probe_states *states);

    /* warp->lanes, which are not all of the warp's, are about to run the stretch. For counts of all
     * instructions, read worker->stretch_counts or warp->thread_statements. */
    void (*on_divided_stretch)(struct warp *warp, const struct probe_states *states,
                               const struct stretch *stretch);
    /* The lanes in `taken` jump. With no site, they skip an instruction whose guard is false. */
    void (*on_branch)(struct warp *warp, const struct probe_states *states, const struct site *site,
                      uint32_t taken);

    /* The addresses are valid and in one span, and the memory has not been touched yet. */
    void (*on_access)(struct warp *warp, const struct probe_states *states,
                      const struct access *access);
    /* Comes before the first of a group's loads, all of which are valid; member i's addresses are
     * those of `first` plus its site->group_distance. True if the probe has dealt with them all,
     * and needs no on_access for any. */
    bool (*on_load_group)(struct warp *warp, const struct probe_states *states,
                          const struct access *first, const struct load_group *group);
    /* A lane's address is illegal or misaligned. True lets the launch go on: the lane then reads
     * zeros, writes nothing and is left out of on_access. */
    bool (*on_bad_access)(struct warp *warp, const struct probe_states *states,
                          const struct bad_access *bad);
    /* By warp->lanes. */
    void (*on_fence)(struct warp *warp, const struct probe_states *states,
                     const struct instruction *instruction, struct ordering ordering);
    /* Device malloc gave the lane these bytes, or free took them back. */
    void (*on_heap)(struct warp *warp, const struct probe_states *states,
                    const struct heap_event *event);

    /* warp->lanes have reached a barrier. They stay there unless !waits, as for bar.arrive. */
    void (*on_barrier_arrive)(struct warp *warp, const struct probe_states *states,
                              const struct instruction *instruction, uint32_t id, bool waits);
    /* The barrier opens for the mask of warps that have arrived, before any of them goes on. */
    void (*on_barrier_release)(struct block *block, const struct probe_states *states, uint32_t id,
                               uint32_t warps);
    /* warp->lanes have met their partners at a *.sync instruction; see warp->meeting. Only
     * __syncwarp, whose form is FORM_PAUSE, orders memory. */
    void (*on_meeting)(struct warp *warp, const struct probe_states *states,
                       const struct instruction *instruction);
};

#endif
