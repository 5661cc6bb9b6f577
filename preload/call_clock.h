/* The trace's clock, for calls that follow one another closely: reading the real one twice would be
 * a sixth of what recording a call costs. */
#ifndef PRELOAD_CALL_CLOCK_H
#define PRELOAD_CALL_CLOCK_H

#include <stdint.h>

/* It never goes back on one thread. It extrapolates from trace_now_ns() for at most 20
 * microseconds. */
uint64_t call_clock_ns(void);

#endif
