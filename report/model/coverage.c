#include "report/model/coverage.h"

#include <string.h>

#include "report/base/figures.h"
#include "report/model/cuda_errors.h"
#include "report/rules/rule.h"

#define MOST_SITES_LISTED 3

struct lack {
    const char *why; /* NULL: nothing is lacking */
    const char *remedy;
    bool is_routine; /* every run of this kind lacks it */
};

static struct lack lack_of_counts(const struct process *process)
{
    const struct process_summary *summary = &process->summary;
    const char *count_them = "run with --measure counters, or on a small input with --device cpu";
    if (process->has_kernel_counts)
        return (struct lack){0};
    if (summary->measure == TRACE_MEASURE_TIMELINE)
        return (struct lack){"the timeline gives kernels' times but not their counts", count_them,
                             false};
    if (summary->measure == TRACE_MEASURE_NONE)
        return (struct lack){"kernels were not measured", count_them, false};
    if (!process->launches_kernels)
        return (struct lack){0};
    if (process_is_emulated(process))
        return (struct lack){"no launch was counted",
                             "see that a launch succeeds, and that --kernel matches it", false};
    return (struct lack){"no launch was counted on a GPU",
                         "see `warpcheck doctor`, or run a small input with --device cpu", false};
}

static struct lack lack_of_cpu_device(const struct process *process)
{
    if (process_is_emulated(process) || !process->launches_kernels)
        return (struct lack){0};
    return (struct lack){"only the CPU device sees what each thread does",
                         "run a small input with --device cpu", true};
}

static struct lack lack_of_timeline(const struct process *process)
{
    if (process->timeline.busy.count || !process->launches_kernels)
        return (struct lack){0};
    return (struct lack){process_is_emulated(process) ? "the CPU device has no timeline"
                                                      : "no timeline was recorded",
                         "run on a GPU with --measure timeline",
                         process->summary.measure != TRACE_MEASURE_TIMELINE};
}

static struct lack lack_of(const struct process *process, enum evidence evidence)
{
    if (evidence == EVIDENCE_ALL_CALLS && process->lacks_calls)
        return (struct lack){"some calls are missing from the trace",
                             "mend what kept them from being recorded, and run again", false};
    if (evidence == EVIDENCE_EXIT && process->is_cut_short)
        return (struct lack){"the trace ends before the process did", "record a whole run", false};
    if (evidence == EVIDENCE_EXIT && !process->summary.exited)
        return (struct lack){"the process did not reach the end of a normal exit: it crashed, was "
                             "killed, or called _exit or exec",
                             "let it return from main or call exit", false};
    if (evidence == EVIDENCE_EXIT && process->has_kernel_fault)
        return (struct lack){"a kernel faulted, after which every call fails",
                             "mend the fault, and run again", false};
    if (evidence == EVIDENCE_CPU_DEVICE)
        return lack_of_cpu_device(process);
    if (evidence == EVIDENCE_TIMELINE)
        return lack_of_timeline(process);
    return evidence == EVIDENCE_KERNEL_COUNTS ? lack_of_counts(process) : (struct lack){0};
}

static void list_rules(struct report *report, rule_set rules, struct lack lack)
{
    const char *ids = NULL;
    rules &= ~report->disabled;
    for (size_t i = 0; i < rule_count; i++)
        if (rules >> i & 1)
            ids = ids ? report_format(report, "%s, %s", ids, all_rules[i]->id) : all_rules[i]->id;
    if (!ids)
        return;
    struct gap *gap = report_gap(report, ids, lack.why, lack.remedy);
    gap->rules = rules;
    gap->is_routine = lack.is_routine;
}

rule_set coverage_of_process(struct process *process)
{
    /* The trace has said why, and a list of every rule would add nothing. */
    if (process->lacks_calls && !process->has_calls)
        return 0;
    rule_set able = 0;
    for (size_t i = 0; i < rule_count; i++)
        able |= (rule_set)1 << i;
    for (unsigned evidence = 1; evidence <= EVIDENCE_LAST; evidence <<= 1) {
        struct lack lack = lack_of(process, (enum evidence)evidence);
        rule_set unable = 0;
        for (size_t i = 0; lack.why && i < rule_count; i++)
            if (all_rules[i]->needs & evidence)
                unable |= able & (rule_set)1 << i;
        list_rules(process->report, unable, lack);
        able &= ~unable;
    }
    return able;
}

bool coverage_of_kernel(struct report *report, const struct rule *rule, const struct kernel *kernel)
{
    if (kernel->source == SOURCE_NONE || kernel->source == SOURCE_TIMELINE)
        return false;
    if (!rule->can_judge || rule->can_judge(kernel))
        return true;
    if (!rule_is_disabled(report, rule))
        report_gap(report, report_format(report, "%s on %s", rule->id, kernel->name),
                   "the counts that it needs were not delivered",
                   "try the other of --measure counters and lines, or --device cpu");
    return false;
}

static void list_unknown_sites(struct process *process)
{
    struct report *report = process->report;
    struct map seen = {0};
    const char *places = NULL;
    for (size_t i = 0; i < process->sites.count; i++) {
        const struct site *site = process->sites.items[i];
        if (!site->calls || !site->has_status || site->caller.library ||
            site->result_use != RESULT_UNKNOWN)
            continue;
        const char *place = location_in_brief(report, site->caller.location);
        struct map_entry *entry = must(map_add(&seen, place, strlen(place)));
        if (entry->number++ == 0 && seen.count <= MOST_SITES_LISTED)
            places = places ? report_format(report, "%s, %s", places, place) : place;
    }
    if (seen.count > MOST_SITES_LISTED)
        places = report_format(report, "%s and %s", places,
                               figure_count(seen.count - MOST_SITES_LISTED, "other place").text);
    if (places)
        report_gap(report, report_format(report, "whether the result is read at %s", places),
                   "the machine code there does not show it",
                   "look at those calls, or test the result right after each");
    map_clear(&seen, NULL);
}

static void list_total_failure(struct process *process)
{
    struct report *report = process->report;
    if (process->successful_calls || !process->failures.all.values.count)
        return;
    const struct failure *first = process->failures.all.values.items[0];
    report_gap(report, "the program's CUDA work",
               report_format(report, "every call failed, the first with %s",
                             error_name(report, first->code, first->from_driver)),
               "see `warpcheck doctor`; cuBLAS and other vendor libraries need a GPU, but a "
               "program that uses none runs with --device cpu");
}

/* These rules still run, since a launch outside --kernel can fault. */
static void list_unwatched_kernels(struct process *process)
{
    if (process_is_emulated(process) && process->launches && !process->has_kernel_counts &&
        !process->has_kernel_fault)
        report_gap(process->report,
                   "races, barriers, overruns and uninitialised use in all kernels",
                   "no launch was watched", "see that --kernel matches a kernel's name");
}

void coverage_list_blind_spots(struct process *process)
{
    list_unknown_sites(process);
    list_total_failure(process);
    list_unwatched_kernels(process);
}
