#ifndef EMULATOR_INSTRUCTIONS_LOAD_GROUPS_H
#define EMULATOR_INSTRUCTIONS_LOAD_GROUPS_H

#include "emulator/decode/decoder.h"

/* A pass over a function that has its stretches and still has virtual registers. */
void group_shared_loads(struct decoder *decoder);

#endif
