#include "trace/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The innermost first: torchrun and mpirun are often started by srun. */
static const struct launcher {
    const char *rank, *ranks, *id, *step;
} launchers[] = {
    {"RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", NULL},
    {"PMI_RANK", "PMI_SIZE", "SLURM_JOB_ID", NULL},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID"},
};

static void set_id(struct job *job, const struct launcher *launcher)
{
    static const char plain[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-";
    const char *id = getenv(launcher->id);
    const char *step = launcher->step ? getenv(launcher->step) : NULL;
    if (id)
        snprintf(job->id, sizeof job->id, "%.50s%s%.10s", id, step ? "." : "", step ? step : "");
    for (char *odd = job->id; *(odd += strspn(odd, plain));)
        *odd = '-';
}

struct job job_of_this_process(void)
{
    struct job job = {0};
    for (size_t i = 0; !job.rank && i < sizeof launchers / sizeof *launchers; i++) {
        const char *rank = getenv(launchers[i].rank);
        const char *size = getenv(launchers[i].ranks);
        long ranks = size ? strtol(size, NULL, 10) : 0;
        if (rank && ranks > 1) {
            job = (struct job){.rank = rank, .ranks = (uint64_t)ranks};
            set_id(&job, &launchers[i]);
        }
    }
    return job;
}
