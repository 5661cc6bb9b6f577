/* The loaded cubins. Those with measured code go into the trace, for their line tables. */
#ifndef CUPTI_CUBINS_H
#define CUPTI_CUBINS_H

#include "cupti/api.h"

/* From the module callbacks, where CUPTI must not be called. */
void cubins_keep(const CUpti_ModuleResourceData *module);
void cubins_drop(const CUpti_ModuleResourceData *module);

/* The id of the cubin's record, which is written the first time; 0 if it has no lines. */
uint64_t cubins_record(uint32_t crc);

#endif
