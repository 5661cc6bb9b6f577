#include <math.h>
#include <stdlib.h>

#include "report/rules/common/hot_lines.h"

#define LEAST_ACTIVE_THREADS 24
/* The textbook's modulo reduction, the classic case, keeps just over 24 active. */
#define LEAST_ACTIVE_IF_REPEATED 26
#define REPEATED_SPLITS 4
#define HALVINGS_OF_A_WARP 5

static bool splits_at_each_halving(const struct kernel *kernel, uint64_t splits)
{
    return splits == HALVINGS_OF_A_WARP * kernel->blocks ||
           splits == (HALVINGS_OF_A_WARP + 1) * kernel->blocks;
}

/* The end of a reduction splits only the first warp of each block, and every block's alike: once at
 * each halving, and once more to store the result. */
static bool ends_a_reduction(const struct kernel *kernel, const struct trace_site_counts *branch)
{
    if (!kernel->blocks || branch->divergent % kernel->blocks != 0)
        return false;
    bool splits_every_warp = branch->divergent == kernel->warps;
    if (!splits_every_warp &&
        (branch->divergent == kernel->blocks || splits_at_each_halving(kernel, branch->divergent)))
        return true;
    /* Repeated in a loop: whole warps arrive, and at most one of each block's splits. */
    return kernel->warps > kernel->blocks &&
           ratio_of(branch->threads, branch->requests) >= LEAST_ACTIVE_THREADS &&
           ratio_of(branch->divergent, branch->requests) <= ratio_of(kernel->blocks, kernel->warps);
}

static uint64_t waste_of(const struct kernel *kernel, const struct kernel_site *site)
{
    const struct trace_site_counts *branch = &site->counts;
    if (branch->kind != TRACE_SITE_BRANCH || branch->divergent <= kernel->edge_warps ||
        ends_a_reduction(kernel, branch))
        return 0;
    return branch->idle_lanes;
}

static bool can_judge(const struct kernel *kernel)
{
    return kernel_has(kernel, TRACE_WARP_INSTRUCTIONS) &&
           kernel_has(kernel, TRACE_THREAD_INSTRUCTIONS) &&
           (kernel->source != SOURCE_COUNTERS || kernel_has(kernel, TRACE_DIVERGENT_BRANCHES));
}

static void describe(struct report *report, struct finding *finding, const struct kernel *kernel,
                     const struct hot_lines *hot, double active)
{
    const struct hot_line *line = &hot->lines.items[0];
    double share = ratio_of(line->waste, hot->waste);
    finding->message = report_format(report, "divergent branches leave %s of %d threads active",
                                     figure_ratio(active).text, WARP_SIZE);
    finding->detail = report_format(report, "%s split the warp in %s of %s",
                                    line->worst->line ? "this branch" : "branches",
                                    figure_number(line->sum.divergent).text,
                                    figure_count(line->sum.requests, "execution").text);
    if (line->worst->line) {
        finding->detail = report_format(report, "%s, and causes %s of the idle lanes",
                                        finding->detail, figure_percent(share).text);
        finding_ratio(finding, "share", share);
    }
    finding->fix = "let the lanes of a warp take the same path: give the work to adjacent threads, "
                   "or sort it by kind or length";
    finding->wasted = (double)hot->waste / WARP_SIZE;
    finding_ratio(finding, "active_threads", active);
    finding_number(finding, "branches", line->sum.requests);
    finding_number(finding, "divergent_branches", line->sum.divergent);
    hot_lines_relate(finding, hot, 1, "another divergent branch");
    hot_lines_credit(report, finding, kernel,
                     kernel->source == SOURCE_LINES ? "each branch's share is estimated" : NULL);
}

static bool idles_too_many(const struct kernel *kernel, const struct hot_lines *hot, double active)
{
    uint64_t splits = hot->lines.items[0].sum.divergent;
    /* In blocks of one warp, an unrolled reduction shows only in the sum of its line's branches. */
    if (kernel->warps == kernel->blocks && splits_at_each_halving(kernel, splits))
        return false;
    /* What would be active if these branches were the only cause of idle lanes. */
    double idle = ratio_of(hot->waste, kernel->metrics[TRACE_WARP_INSTRUCTIONS]);
    bool is_repeated = ratio_of(splits, kernel->warps) >= REPEATED_SPLITS;
    return fmax(active, WARP_SIZE - idle) <
           (is_repeated ? LEAST_ACTIVE_IF_REPEATED : LEAST_ACTIVE_THREADS);
}

static void judge_kernel(struct check *check, const struct kernel *kernel)
{
    double active = ratio_of(kernel->metrics[TRACE_THREAD_INSTRUCTIONS],
                             kernel->metrics[TRACE_WARP_INSTRUCTIONS]);
    struct hot_lines hot = hot_lines_find(check->report, kernel, waste_of);
    if (hot.lines.count && idles_too_many(kernel, &hot, active)) {
        const struct hot_line *line = &hot.lines.items[0];
        struct finding *finding = finding_in_kernel(check, kernel, line->worst, SEVERITY_WARNING,
                                                    line->sum.divergent, (double)hot.waste);
        if (finding)
            describe(check->report, finding, kernel, &hot, active);
    }
    free(hot.lines.items);
}

const struct rule rule_warp_divergence = {
    .id = "warp-divergence",
    .level = "warning",
    .summary = "Branches leave many of a warp's lanes idle",
    .fires = "Because of branches, few threads are active in the kernel's average instruction. The "
             "finding is at the branch that idles most lanes: counted on the CPU device, estimated "
             "from lines, unknown from counters. A short branch that the compiler turns into "
             "predicates shows only on the CPU device.",
    .quiet = "The lanes are idle because of a tail guard, a small block or the last steps of a "
             "reduction, or whole warps take the branch together.",
    .thresholds =
        (const struct threshold[]){
            {LEAST_ACTIVE_THREADS, "active threads for each instruction; fewer fire"},
            {LEAST_ACTIVE_IF_REPEATED,
             "active threads instead, if the branch splits each warp repeatedly"},
            {REPEATED_SPLITS, "splits for each warp, or more, count as repeated"},
            {0, NULL},
        },
    .bad = "for (int step = 1; step < blockDim.x; step *= 2, __syncthreads())\n"
           "    if (i % (2 * step) == 0)\n"
           "        partial[i] = merge(partial[i], partial[i + step]);\n",
    .good = "for (int step = blockDim.x / 2; step > 0; step /= 2, __syncthreads())\n"
            "    if (i < step)\n"
            "        partial[i] = merge(partial[i], partial[i + step]);\n",
    .needs = EVIDENCE_KERNEL_COUNTS,
    .can_judge = can_judge,
    .judge_kernel = judge_kernel,
};
