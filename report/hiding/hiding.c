#include "report/hiding/hiding.h"

#include <stdlib.h>

#include "report/hiding/baseline.h"
#include "report/hiding/comments.h"
#include "report/hiding/suppressions.h"
#include "report/rules/rule.h"

bool hiding_add_suppressions(struct report *report, const char *path)
{
    if (!report->suppressions)
        report->suppressions = arena_zeroed(&report->arena, sizeof *report->suppressions);
    return suppressions_read(report->suppressions, path);
}

bool hiding_set_baseline(struct report *report, const char *path)
{
    report->baseline = arena_zeroed(&report->arena, sizeof *report->baseline);
    return baseline_read(report->baseline, path);
}

static enum hiding reason_to_hide(const struct report *report, const struct finding *finding)
{
    if (report->disabled & rule_bit(finding->rule))
        return HIDDEN_BY_DISABLE;
    if (finding->suppression)
        return HIDDEN_BY_SUPPRESSION;
    return comment_ignores(finding) ? HIDDEN_BY_COMMENT : NOT_HIDDEN;
}

void hiding_apply(struct report *report)
{
    for (size_t i = 0; i < report->findings.count; i++)
        report->findings.items[i]->hidden = reason_to_hide(report, report->findings.items[i]);
    /* The hidden ones take part, or they would seem to have been fixed. */
    if (report->baseline)
        baseline_compare(report->baseline, report);
    size_t shown = 0;
    for (size_t i = 0; i < report->findings.count; i++) {
        struct finding *finding = report->findings.items[i];
        if (finding->hidden) {
            LIST_ADD(report->hidden_findings, finding);
            report->hidden_by[finding->hidden]++;
        } else {
            report->findings.items[shown++] = finding;
        }
    }
    report->findings.count = shown;
}

void hiding_free(struct report *report)
{
    if (report->suppressions)
        suppressions_free(report->suppressions);
    if (report->baseline)
        baseline_free(report->baseline);
    json_decref(report->comparison);
    free(report->hidden_findings.items);
}
