#include "report/rules/rule.h"

#include <string.h>

const struct rule *rule_find(const char *id)
{
    for (size_t i = 0; i < rule_count; i++)
        if (strcmp(all_rules[i]->id, id) == 0)
            return all_rules[i];
    return NULL;
}

rule_set rule_bit(const struct rule *rule)
{
    for (size_t i = 0; i < rule_count; i++)
        if (all_rules[i] == rule)
            return (rule_set)1 << i;
    return 0;
}

void *check_state(struct check *check, const struct call *call, const void *subject, size_t size)
{
    const void *key[] = {subject, call->thread};
    return table_at(&check->states, key, sizeof key, size);
}

void *check_thread_state(struct check *check, const struct call *call, size_t size)
{
    return table_at(&check->threads, &call->record->thread, sizeof(uint64_t), size);
}

void *check_loop_state(struct check *check, const struct site *site, size_t size)
{
    return table_at(&check->loops, &site->loop, sizeof site->loop, size);
}

void check_gap(struct check *check, const char *part, const char *why, const char *remedy)
{
    struct report *report = check->report;
    if (!(report->disabled & rule_bit(check->rule)))
        report_gap(report, report_format(report, "%s %s", check->rule->id, part), why, remedy);
}

void check_free(struct check *check)
{
    table_free(&check->states);
    table_free(&check->threads);
    table_free(&check->loops);
}
