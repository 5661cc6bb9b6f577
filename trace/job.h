/* This process's place in an MPI, Slurm or torchrun job, as the launcher's variables give it. */
#ifndef TRACE_JOB_H
#define TRACE_JOB_H

#include <stdint.h>

struct job {
    const char *rank; /* NULL outside a job of several ranks; else points into the environment */
    uint64_t ranks;
    char id[64]; /* the same on all ranks, and fit for a file's name; may be empty */
};

struct job job_of_this_process(void);

#endif
