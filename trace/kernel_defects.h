/* The kinds of TRACE_DEFECT that concern how a kernel executes, and what their values mean. */
#ifndef TRACE_KERNEL_DEFECTS_H
#define TRACE_KERNEL_DEFECTS_H

#include <stdbool.h>

#include "trace/defects.h"

enum trace_execution_defect {
    /* Accesses. values: the argument that points to the object, from 1, or 0 if that is unknown;
     * the pointer that it holds; whether the object is dynamic shared memory. */
    TRACE_DEFECT_OUTSIDE = TRACE_DEFECTS_OF_EXECUTION + 1,
    /* Outside its object, but in memory that exists, so the launch went on. Text: the variable that
     * lies there, mangled. */
    TRACE_DEFECT_STRAY,
    TRACE_DEFECT_MISALIGNED,
    TRACE_DEFECT_HOST_MEMORY, /* pageable */
    TRACE_DEFECT_OTHER_DEVICE,

    /* `at` computes a 32-bit index and `other` uses it. values: whether it is signed; how large it
     * gets in this launch, or at least; whether a grid-stride loop adds to it. */
    TRACE_DEFECT_NARROW_INDEX,
    TRACE_DEFECT_WRAPPED_INDEX,

    /* `at` waits at a barrier. `other` does not come: it is at another one, went on to the access
     * that it names, or exited. values[0]: the threads that came to `at`. */
    TRACE_DEFECT_OTHER_BARRIER,
    TRACE_DEFECT_BARRIER_BYPASSED,
    TRACE_DEFECT_BARRIER_ABANDONED, /* it had come there before */
    TRACE_DEFECT_BARRIER_UNREACHED,

    /* `at` is at a *.sync instruction. values: its mask; that of `other` if that is at one too, or
     * the lanes that have exited; whether the instruction exchanges values. */
    TRACE_DEFECT_MASK_LACKS_CALLER,
    TRACE_DEFECT_MASK_UNMET, /* `other` waits with another mask, or at another kind of call */
    TRACE_DEFECT_MASK_BYPASSED,
    TRACE_DEFECT_MASK_NAMES_EXITED,

    /* Text: the cause in words. */
    TRACE_DEFECT_ASSERTION,
    TRACE_DEFECT_TRAP,
    TRACE_DEFECT_ILLEGAL_OPERATION,
    /* `other` waits at a barrier meanwhile. values[0]: the wait was only long, and might end. */
    TRACE_DEFECT_NO_PROGRESS,

    /* `at` would touch `address` in the first thread past the grid. `other` is the bounds test, if
     * there is one. values: the axis; the size; how much of it the grid covers; the address that
     * the first thread touches. */
    TRACE_DEFECT_SHORT_GRID,
};

/* Whether the launch is at fault and not the kernel, so that each call stack has its own record. */
static inline bool trace_defect_is_of_launch(uint64_t kind)
{
    return kind == TRACE_DEFECT_SHORT_GRID;
}

#endif
