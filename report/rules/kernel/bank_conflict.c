#include <math.h>

#include "report/rules/common/access_costs.h"

#define BANK_BYTES 4
#define LEAST_ROW_BYTES 64
/* Conflict-free kernels have been seen to count up to 1.26 times their ideal. */
#define LEAST_COUNTER_RATIO 1.3

/* An ideal from bytes is too low where one-lane and wide accesses mix, and the hardware's conflict
 * counter too high under other traffic. So each may only lower the other's verdict. */
static uint64_t waste_by_counters(const struct kernel *kernel,
                                  const struct trace_site_counts *counts)
{
    if (ratio_of(counts->actual, counts->ideal) < LEAST_COUNTER_RATIO)
        return 0;
    uint64_t excess = counts->actual - counts->ideal;
    enum trace_metric conflicts = counts->kind == TRACE_SITE_SHARED_LOAD
                                      ? TRACE_SHARED_LOAD_BANK_CONFLICTS
                                      : TRACE_SHARED_STORE_BANK_CONFLICTS;
    bool counted_fewer = kernel_has(kernel, conflicts) && kernel->metrics[conflicts] < excess;
    return counted_fewer ? kernel->metrics[conflicts] : excess;
}

static uint64_t waste_of(const struct kernel *kernel, const struct kernel_site *site)
{
    const struct trace_site_counts *counts = &site->counts;
    if (counts->kind != TRACE_SITE_SHARED_LOAD && counts->kind != TRACE_SITE_SHARED_STORE)
        return 0;
    if (!counts->ideal || counts->actual <= counts->ideal)
        return 0;
    return kernel->source == SOURCE_COUNTERS ? waste_by_counters(kernel, counts)
                                             : counts->actual - counts->ideal;
}

static const char *advise(struct report *report, struct finding *finding,
                          const struct hot_line *line)
{
    uint64_t stride = hot_line_stride(line);
    uint64_t element = line->worst->counts.lane_bytes;
    element = element > BANK_BYTES ? element : BANK_BYTES;
    if (!stride)
        return "let adjacent lanes use adjacent elements; if they walk down a column, pad each row "
               "by one element";
    if (stride <= element)
        return "adjacent lanes are fine, but a warp spans several rows that share banks; make the "
               "block 32 threads wide, or change the rows' length";
    const char *cause =
        report_format(report, "lanes are %s bytes apart, so %s", figure_number(stride).text,
                      stride % WAVEFRONT_BYTES ? "they share banks" : "all hit one bank");
    /* Lanes that are an odd number of elements apart all land in different banks. No one padding
     * suits several strides. */
    if (stride % (2 * element) != 0 || line->strides_differ)
        return report_format(report, "%s; let adjacent lanes use adjacent elements", cause);
    finding_number(finding, "padding_bytes", element);
    return report_format(
        report,
        stride < LEAST_ROW_BYTES
            ? "%s; let adjacent lanes use adjacent elements, or pad each record by %s bytes"
            : "%s; pad each row by %s bytes, or let adjacent lanes use adjacent elements",
        cause, figure_number(element).text);
}

static void describe(struct report *report, const struct kernel *kernel, struct finding *finding,
                     const struct hot_line *line, const char *access)
{
    (void)kernel, (void)access;
    const struct trace_site_counts *worst = &line->worst->counts;
    double ways = ratio_of(worst->actual, worst->ideal);
    if (worst->worst && worst->requests)
        ways = fmax(ways, (double)worst->worst / ceil(ratio_of(worst->ideal, worst->requests)));
    ways = fmin(ways, WARP_SIZE);
    finding_ratio(finding, "ways", ways);
    finding->message =
        report_format(report, "%s-way shared-memory bank conflict", figure_ratio(ways).text);
    finding->fix = advise(report, finding, line);
}

static const struct access_rule wavefronts = {
    .load = TRACE_SITE_SHARED_LOAD,
    .store = TRACE_SITE_SHARED_STORE,
    .unit = "wavefront",
    .memory = "shared",
    .waste_of = waste_of,
    .describe = describe,
};

static bool can_judge(const struct kernel *kernel)
{
    return access_can_judge(&wavefronts, kernel);
}

static void judge_kernel(struct check *check, const struct kernel *kernel)
{
    access_judge(&wavefronts, check, kernel);
}

const struct rule rule_bank_conflict = {
    .id = "bank-conflict",
    .level = "warning; note if the kernel mostly does other work",
    .summary = "A warp's lanes queue for the same shared-memory bank",
    .fires =
        "Shared-memory accesses take more wavefronts than their ideal, and that matters to the "
        "kernel. Only the CPU device sees addresses, and so the stride and the padding. From "
        "counters the finding is about the whole kernel, N-way is an average, and the ideal is "
        "estimated from bytes.",
    .quiet = "Lanes read the same word, or wide accesses take their ideal. The hardware's conflict "
             "counter is noisy: it can veto a finding, but never raises one.",
    .thresholds =
        (const struct threshold[]){
            {LEAST_EXCESS_SHARE, "of the kernel's wavefronts, or more, are excess"},
            {LEAST_COUNTER_RATIO, "times the estimated ideal, or more, when judged from counters"},
            {LEAST_COSTLY_EXCESS, "excess wavefronts for each instruction; fewer make it a note"},
            {0, NULL},
        },
    .bad = "__shared__ float tile[32][32];\n"
           "out[y * n + x] = tile[threadIdx.x][threadIdx.y];\n",
    .good = "__shared__ float tile[32][33];\n"
            "out[y * n + x] = tile[threadIdx.x][threadIdx.y];\n",
    .needs = EVIDENCE_KERNEL_COUNTS,
    .can_judge = can_judge,
    .judge_kernel = judge_kernel,
};
