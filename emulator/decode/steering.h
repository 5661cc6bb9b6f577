#ifndef EMULATOR_DECODE_STEERING_H
#define EMULATOR_DECODE_STEERING_H

#include "emulator/decode/decoder.h"

/* For each virtual register, whether it can affect what one of the function's loops does. */
const bool *find_steering_registers(struct decoder *decoder);

#endif
