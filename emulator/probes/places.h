/* Source positions, as the trace names them. */
#ifndef EMULATOR_PROBES_PLACES_H
#define EMULATOR_PROBES_PLACES_H

#include "emulator/ptx/syntax.h"

/* The place's id, having written it if it is new; 0 for none. Call it only between launches. */
uint64_t place_write(struct ptx_place *place, const struct recorder *recorder);

#endif
