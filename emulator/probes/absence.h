/* Threads that others wait for in vain, at a block's barrier or at a warp's *.sync instruction. */
#ifndef EMULATOR_PROBES_ABSENCE_H
#define EMULATOR_PROBES_ABSENCE_H

#include "emulator/probes/defects.h"
#include "emulator/probes/probe.h"

/* Of a warp: what each lane did last, of the things that no barrier can follow. */
struct last_work {
    uint32_t lanes; /* those that did any */
    const struct site *sites[WARP_SIZE];
};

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
