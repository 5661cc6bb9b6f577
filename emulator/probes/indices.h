/* Thread indices that have only 32 bits. */
#ifndef EMULATOR_PROBES_INDICES_H
#define EMULATOR_PROBES_INDICES_H

#include "emulator/probes/defects.h"
#include "emulator/probes/probe.h"

/* If the lane's address is bad because its index wrapped, makes the defect say that instead. */
void blame_wrapped_index(const struct warp *warp, const struct site *site, unsigned lane,
                         struct defect *defect);

#endif
