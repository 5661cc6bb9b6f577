/* What the traces came to: the one model that every output format prints. */
#ifndef REPORT_MODEL_REPORT_H
#define REPORT_MODEL_REPORT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "report/base/memory.h"
#include "trace/records.h"

#define MAX_RULES 64

/* Bit i stands for all_rules[i]. */
typedef uint64_t rule_set;

typedef LIST(uint32_t) rank_list;

enum hiding {
    NOT_HIDDEN,
    HIDDEN_BY_DISABLE,
    HIDDEN_BY_SUPPRESSION,
    HIDDEN_BY_COMMENT,
    HIDDEN_BY_BASELINE,
    HIDING_COUNT,
};

struct device {
    enum trace_device_kind kind;
    const char *name;  /* may be NULL */
    const char *label; /* reads after "on" */
};

/* Something that was not checked. */
struct gap {
    const char *what;
    const char *why;
    const char *remedy;
    rule_set rules;  /* those that did not run at all for this reason */
    bool is_routine; /* this kind of device never checks it */
};

/* Calls past the trace's limit: those of one function at one location, with one result. */
struct counted_calls {
    const struct site *site;
    const char *error; /* NULL if they succeeded */
    uint64_t count;
};

struct process_summary {
    const char *const *command; /* ends with NULL */
    const char *host;
    const char *rank;
    uint64_t pid;
    const struct device *device;
    enum trace_measure measure; /* 0 without CUPTI */
    bool exited;                /* after all destructors */
    int exit_status;
    uint64_t calls;
    const struct counted_calls *counted; /* the most first */
    size_t counted_count;
};

/* Sums over the activity records. */
struct gpu_totals {
    uint64_t activities;
    uint64_t kernel_ns, copy_ns, fill_ns;
    uint64_t copied_bytes;
    uint64_t gpu_page_faults, cpu_page_faults, migrated_bytes;
};

struct report {
    /* Set by the caller before the first trace. */
    const char *const *own_globs;       /* ends with NULL */
    const char *const *forbidden_globs; /* likewise; may be NULL */
    rule_set disabled;
    struct suppressions *suppressions; /* these three may be NULL */
    struct baseline *baseline;
    const char *source_root;    /* SARIF's paths start here */
    bool skips_histories;       /* which only the page shows */
    const char *const *command; /* NULL: the first process's */
    bool has_exit_status;
    int exit_status;

    LIST(struct process_summary) processes;
    struct table devices; /* struct device */
    struct table gaps;    /* struct gap */
    struct table kernels; /* struct kernel */
    struct gpu_totals gpu;
    uint64_t calls;
    uint64_t successful_calls;
    uint64_t refused_calls; /* by the CPU device */
    rule_set checked;       /* ran on at least one process */

    LIST(struct finding *) findings; /* ranked, without the hidden ones */
    LIST(struct finding *) hidden_findings;
    uint64_t hidden_by[HIDING_COUNT];
    rank_list missing_ranks;
    json_t *comparison; /* with the baseline, or NULL; docs/json.md describes these two */
    json_t *advice;     /* a language model's, or NULL */
    const char *hint;   /* how to get source lines, if a finding lacks one */

    struct table findings_by_place;
    struct table jobs, ranks_by_kernel; /* see jobs.c */
    json_t *histories, *listings;       /* these three are for the page; see pictures.h */
    struct table lane_examples;
    struct table folders; /* struct trace_folder */
    struct map texts;
    struct arena arena;
};

/* A copy that lives as long as the report. Equal texts give equal pointers; NULL gives NULL. */
const char *report_text(struct report *report, const char *text);
const char *report_format(struct report *report, const char *format, ...) PRINTF_LIKE(2);

const struct device *report_device(struct report *report, enum trace_device_kind kind,
                                   const char *name);

/* Lists something as not checked. Repeats are dropped. */
struct gap *report_gap(struct report *report, const char *what, const char *why,
                       const char *remedy);

void report_free(struct report *report);

#endif
