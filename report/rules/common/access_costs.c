#include "report/rules/common/access_costs.h"

#include <stdlib.h>

static bool is_access(const struct access_rule *rule, const struct kernel_site *site)
{
    return site->counts.kind == rule->load || site->counts.kind == rule->store;
}

/* Other sources leave out the sites that a kernel does not have. */
bool access_can_judge(const struct access_rule *rule, const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->sites.values.count; i++)
        if (is_access(rule, kernel->sites.values.items[i]))
            return true;
    return kernel->source != SOURCE_COUNTERS;
}

static uint64_t total_units(const struct access_rule *rule, const struct kernel *kernel)
{
    uint64_t total = 0;
    for (size_t i = 0; i < kernel->sites.values.count; i++) {
        const struct kernel_site *site = kernel->sites.values.items[i];
        total += is_access(rule, site) ? site->counts.actual : 0;
    }
    return total;
}

static void describe_line(const struct access_rule *rule, struct report *report,
                          const struct kernel *kernel, struct finding *finding,
                          const struct hot_line *line, double share)
{
    const char *access = line->kinds == 1U << rule->load    ? "load"
                         : line->kinds == 1U << rule->store ? "store"
                                                            : "access";
    const struct trace_site_counts *sum = &line->sum;
    finding->detail = report_format(
        report,
        "%s %ss for each %s where %s would do; the excess is %s of this kernel's %s-memory %ss",
        figure_ratio(ratio_of(sum->actual, sum->requests)).text, rule->unit, access,
        figure_ratio(ratio_of(sum->ideal, sum->requests)).text, figure_percent(share).text,
        rule->memory, rule->unit);
    finding_text(finding, "access", access);
    finding_number(finding, "requests", sum->requests);
    finding_number(finding, report_format(report, "%ss", rule->unit), sum->actual);
    finding_number(finding, report_format(report, "ideal_%ss", rule->unit), sum->ideal);
    finding_ratio(finding, "share", share);
    if (hot_line_stride(line))
        finding_number(finding, "stride_bytes", hot_line_stride(line));
    rule->describe(report, kernel, finding, line, access);
}

/* The kernel as a whole decides, so that counters and lines agree and many small lines add up. */
void access_judge(const struct access_rule *rule, struct check *check, const struct kernel *kernel)
{
    struct hot_lines hot = hot_lines_find(check->report, kernel, rule->waste_of);
    uint64_t total = total_units(rule, kernel);
    size_t shown = ratio_of(hot.waste, total) >= LEAST_EXCESS_SHARE;
    while (shown && shown < hot.lines.count &&
           ratio_of(hot.lines.items[shown].waste, total) >= LEAST_EXCESS_SHARE)
        shown++;
    bool is_costly =
        (double)hot.waste >= LEAST_COSTLY_EXCESS * (double)kernel->metrics[TRACE_WARP_INSTRUCTIONS];

    for (size_t i = 0; i < shown && i < hot.lines.count; i++) {
        const struct hot_line *line = &hot.lines.items[i];
        bool is_harmless = !is_costly || (rule->is_harmless && rule->is_harmless(kernel, line));
        struct finding *finding = finding_in_kernel(check, kernel, line->worst,
                                                    is_harmless ? SEVERITY_NOTE : SEVERITY_WARNING,
                                                    line->sum.requests, (double)line->waste);
        if (!finding)
            continue;
        finding->wasted = (double)line->waste;
        describe_line(rule, check->report, kernel, finding, line, ratio_of(line->waste, total));
        if (!is_costly)
            finding->detail = report_format(check->report, "%s, but little beside its other work",
                                            finding->detail);
        if (i == 0)
            hot_lines_relate(finding, &hot, shown, "the same fault");
        hot_lines_credit(check->report, finding, kernel,
                         kernel->source == SOURCE_COUNTERS ? "the ideal is estimated from bytes"
                                                           : NULL);
    }
    free(hot.lines.items);
}

uint64_t hot_line_stride(const struct hot_line *line)
{
    uint64_t stride = line->worst->counts.stride;
    return stride > INT64_MAX ? 0 - stride : stride;
}
