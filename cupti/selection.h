/* Which launches are still wanted, and which kernels went unmeasured and why. Thread-safe. */
#ifndef CUPTI_SELECTION_H
#define CUPTI_SELECTION_H

#include "cupti/profiler.h"

struct candidate;

/* NULL if the kernel is not selected, or has had its turns at this shape. Sets launch->kernel. */
struct candidate *selection_find(struct launch *launch, const char *kernel);

/* Uses up a turn. With no reason, the launch was measured. */
void selection_settle(struct candidate *candidate, const char *why, const char *remedy);

/* Passes a launch over without using up a turn. */
void selection_postpone(struct candidate *candidate, const char *why, const char *remedy);

/* Records a gap for each kernel of which some shape was never measured. */
void selection_record_gaps(void);

#endif
