/* The variables that nvcc's code registers: the host's shadows of __device__ and __constant__
 * ones, and the __managed__ ones. */
#ifndef PRELOAD_VARIABLES_H
#define PRELOAD_VARIABLES_H

#include "trace/records.h"

/* `name` must last until its module is forgotten. */
void variables_register(const void *module, const void *shadow, size_t size, const char *name);
/* The runtime puts the variable's address into `holder` when it loads the module. */
void variables_register_managed(const void *module, void *const *holder, size_t size);
void variables_forget(const void *module);

/* If a copy or fill takes a shadow for an ordinary address, flags that side and returns the
 * variable's name. It also flags a side that lies in a __managed__ variable. */
const char *variables_find(struct trace_call *call);

#endif
