/* Threads that others wait for in vain, at a block's barrier or at a warp's *.sync instruction. */
#ifndef EMULATOR_PROBES_ABSENCE_H
#define EMULATOR_PROBES_ABSENCE_H

#include "emulator/probes/defects.h"
#include "emulator/probes/probe.h"

/* What each lane of a warp did last, of the things that no barrier can follow. */
struct warp_work {
    const struct site *common; /* by all lanes; NULL if there is none */
    uint32_t later_lanes;      /* those that have done something else since */
    uint32_t noted_exits;
    bool is_upset; /* a mask was wrong, and the warp's lanes are out of step */
    const struct site *later[WARP_SIZE];
};

static inline const struct site *last_work(const struct warp_work *work, unsigned lane)
{
    return work->later_lanes >> lane & 1 ? work->later[lane] : work->common;
}

/* A worker's last answer of is_past(), which its next block most likely needs again. */
struct last_answer {
    const struct ptx_statement *sync, *work;
    bool is_past;
};

/* Whether a thread can get to the work by way of the sync, and not back again. */
bool is_past(const struct launch *launch, struct last_answer *last,
             const struct ptx_statement *sync, const struct ptx_statement *work);

/* masks.c: the same probe's events. */
void masks_on_meeting(struct warp *warp, const struct probe_states *states,
                      const struct instruction *instruction);
void masks_on_exit(struct warp *warp, const struct probe_states *states);

/* Of a lane at a *.sync, and of one at another or at a barrier; -1 if there is no such lane. */
struct defect defect_of_mask(const struct warp *warp, uint32_t kind, unsigned lane, int other_lane);

#endif
