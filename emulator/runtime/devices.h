#ifndef EMULATOR_RUNTIME_DEVICES_H
#define EMULATOR_RUNTIME_DEVICES_H

#include "emulator/runtime/calls.h"

#define MOST_DEVICES 8
#define DEVICES_VARIABLE "WARPCHECK_CPU_DEVICES"

/* Reads how many there are. */
void devices_start(void);
int device_count(void);
bool device_exists(int device);
/* This thread's. */
int device_current(void);

size_t device_limit(int device, enum cudaLimit limit);

/* Whether kernels of `device` may touch memory that `owner` got from cudaMalloc. */
bool device_reaches(int device, int owner);
void peers_reset(int device);

#endif
