/* A probe is a set of callbacks through which a check watches a launch. It may leave out any event,
 * and then costs nothing there. It reads device memory, and never writes it.
 *
 * Blocks run on several threads, the workers. What a probe may assume:
 * - The events of one cluster of blocks come one at a time. Between two of them the block may move
 * to another worker, so its state must not point into a worker's.
 * - Only the leading block, the oldest unfinished one, runs instructions that order global memory:
 *   atomics and volatile, relaxed, acquire or release accesses that may reach it, fences beyond the
 *   cluster, malloc and free. So those events come one at a time, in the order that one worker
 * would give them, and what only they touch needs no lock.
 *   The exception is a kernel whose only such instructions are relaxed atomics with unread results;
 *   see late_atomics.h. Their events may come at once, and before the memory has earlier updates.
 * - All other events of different blocks may come at once.
 * - Kernel, launch and worker events come on the launching thread, while no block runs. The
 * exception is on_progress.
 *
 * A fault leaves the running handler by longjmp, as does an arena that runs out, so hold no lock
 * across either. Blocks may then get no on_block_end, but on_worker_end and on_launch_end come. */
#ifndef EMULATOR_ENGINE_EXECUTE_PROBE_H
#define EMULATOR_ENGINE_EXECUTE_PROBE_H

#include "emulator/engine/execute/access.h"
#include "trace/kernel_defects.h"

enum {
    MAX_PROBES = 64 /* the bits of a mask */
};

/* A probe's own memory, of the sizes that it asked for, zeroed at first. Those below the level of
 * an event are NULL. Blocks and warps are used again within a launch, with their state as it was
 * left. Memory of other sizes comes from the arena of the module, the launch or the worker. */
struct probe_states {
    const struct probe *probe; /* NULL after the last */
    void *kernel;              /* lasts as long as the module */
    void *launch;
    void *worker;
    void *block;
    void *warp;
};

/* places.c. The place's id in the trace, to which it is written if it is new; 0 for none. Only one
 * thread at a time may call it. */
uint64_t place_write(struct ptx_place *place, const struct recorder *recorder);

/* Why a lane ends its launch. */
struct fault {
    enum engine_status status;
    const struct ptx_statement *statement; /* may be NULL */
    unsigned lane;
    const char *cause;
};

enum proxy_fence {
    FENCE_ASYNC_SHARED,
    FENCE_RELEASES_TENSOR_MAP,
    FENCE_ACQUIRES_TENSOR_MAP,
    FENCE_FRAGMENTS, /* wgmma.fence */
};

/* What lanes have done to an mbarrier. The probes have already seen it as an access. */
struct mbarrier_event {
    enum {
        MBARRIER_UPDATED,
        MBARRIER_COPY_ENDED, /* a bulk copy has delivered its bytes */
        MBARRIER_WAIT_FAILED,
        MBARRIER_WAIT_ENDED,
    } kind;
    const struct probe_site *site;
    struct block *owner;
    uint32_t address; /* in the owner's shared memory */
    uint32_t lanes;
    int32_t bytes; /* expected, or if negative delivered */
    bool ends_phase;
    bool is_by_parity; /* a wait that names no arrival's token */
    /* Its state afterwards. */
    bool parity;
    uint32_t arrivals_left, arrivals_per_phase;
    int32_t bytes_left;
};

/* A lane makes an infinity from finite operands, or a NaN from operands that are none. */
struct non_finite {
    const struct instruction *instruction;
    enum trace_arithmetic operation;
    enum ptx_type type;
    slot place; /* that gets it; 0 for memory */
    unsigned lane;
    uint64_t bits; /* of the one element, and perhaps anything above them */
    double operands[3];
};

struct probe {
    size_t kernel_state_size;
    size_t launch_state_size;
    size_t worker_state_size;
    size_t block_state_size;
    size_t warp_state_size;
    /* It also watches resting launches: those outside --kernel, and those that repeat earlier ones.
     * For what later checks rely on, such as which bytes have been written. */
    bool never_rests;

    /* Whether on_access is wanted at a site; asked once, and for each space if it is generic. */
    bool (*wants_access)(const struct probe_site *site, enum ptx_space space);
    /* The same in resting launches. If either is left out, the answer is no. */
    bool (*wants_access_at_rest)(const struct probe_site *site, enum ptx_space space);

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
    /* Now and then during a long launch, on any worker, after the progress record of that id. */
    void (*on_progress)(struct launch *launch, const struct probe_states *states, uint64_t id);
    void (*on_worker_begin)(struct worker *worker, const struct probe_states *states);
    /* The place to merge what the worker gathered. */
    void (*on_worker_end)(struct worker *worker, const struct probe_states *states);

    void (*on_block_start)(struct block *block, const struct probe_states *states);
    /* Once all of its cluster has ended. */
    void (*on_block_end)(struct block *block, const struct probe_states *states);
    /* After on_block_start. */
    void (*on_warp_start)(struct warp *warp, const struct probe_states *states);
    /* The frame's lanes are about to run its function, which is not the kernel. */
    void (*on_call)(struct warp *warp, const struct probe_states *states,
                    const struct frame *frame);
    /* warp->lanes are about to exit, from warp->bb. */
    void (*on_exit)(struct warp *warp, const struct probe_states *states);

    /* warp->lanes are about to run a basic block, and the warp's last one had other lanes. For
     * counts of instructions and branches, read warp->statements or worker->basic_block_counts. */
    void (*on_lanes_change)(struct warp *warp, const struct probe_states *states);
    /* The lanes in `taken` jump, and the rest of warp->lanes go elsewhere. */
    void (*on_split)(struct warp *warp, const struct probe_states *states,
                     const struct probe_site *site, uint32_t taken);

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

    /* warp->lanes have reached a barrier, and wait there; or they go on, as for bar.arrive. */
    void (*on_barrier_arrive)(struct warp *warp, const struct probe_states *states,
                              const struct instruction *instruction, uint32_t id);
    void (*on_barrier_pass)(struct warp *warp, const struct probe_states *states, uint32_t id);
    /* The barrier opens for the mask of warps that have arrived, before any of them goes on. */
    void (*on_barrier_release)(struct block *block, const struct probe_states *states, uint32_t id,
                               uint32_t warps);
    /* warp->lanes have met their partners at a *.sync instruction; see warp->meeting. Only
     * __syncwarp, whose form is FORM_PAUSE, orders memory. */
    void (*on_meeting)(struct warp *warp, const struct probe_states *states,
                       const struct instruction *instruction);

    /* warp->lanes arrive at the cluster's barrier, or exit; it opens; they have waited for it. */
    void (*on_cluster_arrive)(struct warp *warp, const struct probe_states *states, bool releases);
    void (*on_cluster_release)(struct block *first, const struct probe_states *states);
    void (*on_cluster_wait)(struct warp *warp, const struct probe_states *states);

    void (*on_mbarrier)(struct warp *warp, const struct probe_states *states,
                        const struct mbarrier_event *event);
    void (*on_proxy_fence)(struct warp *warp, const struct probe_states *states,
                           enum proxy_fence fence);
    /* For each warp of a warpgroup that has begun a wgmma, after the accesses of all four. */
    void (*on_product)(struct warp *warp, const struct probe_states *states,
                       const struct step *step);
    /* Another instruction is about to use a register of a wgmma; see struct value. */
    void (*on_fragment_use)(struct warp *warp, const struct probe_states *states,
                            const struct step *step);
    /* warp->lanes close a group of ASYNC_GROUP_COPY or ASYNC_PRODUCT operations. */
    void (*on_async_commit)(struct warp *warp, const struct probe_states *states,
                            enum async_unit unit);
    /* They have waited for all groups but the latest `pending`. */
    void (*on_async_wait)(struct warp *warp, const struct probe_states *states,
                          enum async_unit unit, uint32_t pending, bool only_reads);

    void (*on_non_finite)(struct warp *warp, const struct probe_states *states,
                          const struct non_finite *made);

    /* warp->lanes run griddepcontrol: its wait, or else its trigger. */
    void (*on_grid_dependency)(struct warp *warp, const struct probe_states *states, bool waits);

    /* The launch is about to end. A bad access gives on_bad_access in place of this. */
    void (*on_fault)(struct warp *warp, const struct probe_states *states,
                     const struct fault *fault);
    /* Likewise, because the path waits or loops for ever. Unless `is_certain`, it has only polled
     * for very long. */
    void (*on_deadlock)(struct warp *warp, const struct probe_states *states,
                        const struct fault *fault, const struct path *path, bool is_certain);
};

#endif
