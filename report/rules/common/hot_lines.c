#include "report/rules/common/hot_lines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/base/escape.h"

#define MOST_RELATED 8
#define LEAST_RELATED_SHARE 0.05

static int by_waste(const void *left, const void *right)
{
    const struct hot_line *a = left;
    const struct hot_line *b = right;
    int order = COMPARE(b->waste, a->waste);
    return order ? order : COMPARE(a->worst->counts.instruction, b->worst->counts.instruction);
}

static void add_to_line(struct hot_line *line, const struct kernel_site *site, uint64_t waste)
{
    line->strides_differ |= line->worst && line->worst->counts.stride != site->counts.stride;
    if (waste > line->worst_waste) {
        line->worst = site;
        line->worst_waste = waste;
    }
    line->waste += waste;
    line->kinds |= 1U << site->counts.kind;
    line->sum.requests += site->counts.requests;
    line->sum.threads += site->counts.threads;
    line->sum.actual += site->counts.actual;
    line->sum.ideal += site->counts.ideal;
    line->sum.divergent += site->counts.divergent;
    line->sum.reused += site->counts.reused;
}

static struct hot_lines find_among(struct report *report, const struct kernel *kernel,
                                   const struct table *sites, waste_function *waste_of)
{
    struct hot_lines hot = {0};
    struct table by_place = {0};
    for (size_t i = 0; i < sites->values.count; i++) {
        const struct kernel_site *site = sites->values.items[i];
        uint64_t waste = waste_of(kernel, site);
        if (!waste)
            continue;
        const char *place = site->line ? location_key(report, site->line) : NULL;
        add_to_line(table_at(&by_place, &place, sizeof place, sizeof(struct hot_line)), site,
                    waste);
        hot.waste += waste;
    }
    for (size_t i = 0; i < by_place.values.count; i++)
        LIST_ADD(hot.lines, *(struct hot_line *)by_place.values.items[i]);
    table_free(&by_place);
    LIST_SORT(hot.lines, by_waste);
    return hot;
}

struct hot_lines hot_lines_find(struct report *report, const struct kernel *kernel,
                                waste_function *waste_of)
{
    return find_among(report, kernel, &kernel->sites, waste_of);
}

struct hot_lines hot_lines_profiled(struct report *report, const struct kernel *kernel,
                                    waste_function *waste_of)
{
    return find_among(report, kernel, &kernel->profiled_sites, waste_of);
}

double share_of_instructions(const struct kernel *kernel, uint64_t warp_instructions)
{
    return fmin(1, ratio_of(warp_instructions, kernel->metrics[TRACE_WARP_INSTRUCTIONS]));
}

bool kernel_is_tiny(const struct kernel *kernel)
{
    return ratio_of(kernel->metrics[TRACE_WARP_INSTRUCTIONS], kernel->measured_launches) <
           LEAST_INSTRUCTIONS;
}

void finding_relate_once(struct report *report, struct finding *finding,
                         const struct location *line, const char *label)
{
    for (size_t i = 0; i < finding->related.count; i++) {
        const struct related *known = &finding->related.items[i];
        if (strcmp(known->label, label) == 0 &&
            location_key(report, known->location) == location_key(report, line))
            return;
    }
    finding_relate(finding, line, label);
}

void hot_lines_relate(struct finding *finding, const struct hot_lines *hot, size_t first,
                      const char *label)
{
    for (size_t i = first; i < hot->lines.count && finding->related.count < MOST_RELATED; i++) {
        const struct hot_line *line = &hot->lines.items[i];
        if (line->worst->line && ratio_of(line->waste, hot->waste) >= LEAST_RELATED_SHARE)
            finding_relate(finding, line->worst->line, label);
    }
}

/* --kernel takes patterns, in which a template's name may hold special characters. */
static const char *as_pattern(struct report *report, const char *name)
{
    char *pattern = arena_format(&report->arena, "%s", name);
    for (char *special = pattern; (special = strpbrk(special, "[]\\")); special++)
        *special = '?';
    return shell_quoted(&report->arena, pattern);
}

void hot_lines_credit(struct report *report, struct finding *finding, const struct kernel *kernel,
                      const char *estimate)
{
    finding->detail =
        report_format(report, "%s (%s%s%s)", finding->detail, kernel_provenance(report, kernel),
                      estimate ? "; " : "", estimate ? estimate : "");
    finding_text(finding, "source", kernel->source == SOURCE_EMULATOR ? "emulator" : "cupti");
    finding_flag(finding, "estimated", estimate != NULL);
    if (kernel->source != SOURCE_COUNTERS)
        return;
    finding_flag(finding, "whole_kernel", true);
    finding->fix = report_format(report, "%s. For the line, run with --measure lines --kernel %s",
                                 finding->fix, as_pattern(report, kernel->name));
}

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
