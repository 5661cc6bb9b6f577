/* The host's shadows of __device__ and __constant__ variables, as nvcc's code registers them. */
#ifndef PRELOAD_VARIABLES_H
#define PRELOAD_VARIABLES_H

#include "trace/records.h"

/* `name` must last until its module is forgotten. */
void variables_register(const void *module, const void *shadow, size_t size, const char *name);
void variables_forget(const void *module);

/* If a copy or fill takes a shadow for an ordinary address, flags that side and returns the
 * variable's name. */
const char *variables_find(struct trace_call *call);

#endif
