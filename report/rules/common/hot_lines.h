/* What the kernel rules share: instructions' waste, summed by source line. */
#ifndef REPORT_RULES_COMMON_HOT_LINES_H
#define REPORT_RULES_COMMON_HOT_LINES_H

#include "report/rules/rule.h"

/* Of a kernel's sectors or wavefronts. */
#define LEAST_EXCESS_SHARE 0.1
/* Excess sectors or wavefronts for each of the kernel's instructions. */
#define LEAST_COSTLY_EXCESS 0.01
/* Warp instructions in a launch; with fewer, it lasts no longer than it takes to start. */
#define LEAST_INSTRUCTIONS 1000

/* The wasteful instructions of one line; without line information, those of the whole kernel. */
struct hot_line {
    const struct kernel_site *worst;
    uint64_t worst_waste;
    uint64_t waste;
    bool strides_differ;
    struct trace_site_counts sum; /* the fields that add up */
    unsigned kinds;               /* bit i: one of them has kind i */
};

struct hot_lines {
    LIST(struct hot_line) lines; /* the most wasteful first */
    uint64_t waste;
};

/* 0 for an instruction that is not at fault. */
typedef uint64_t waste_function(const struct kernel *kernel, const struct kernel_site *site);

struct hot_lines hot_lines_find(struct report *report, const struct kernel *kernel,
                                waste_function *waste_of);

/* The same among the profiled sites, which only the CPU device gives. */
struct hot_lines hot_lines_profiled(struct report *report, const struct kernel *kernel,
                                    waste_function *waste_of);

double share_of_instructions(const struct kernel *kernel, uint64_t warp_instructions);
bool kernel_is_tiny(const struct kernel *kernel);

/* As finding_relate(), unless that line is related with that label already. */
void finding_relate_once(struct report *report, struct finding *finding,
                         const struct location *line, const char *label);

/* Lists the lines from `first` on as related, as far as they matter. */
void hot_lines_relate(struct finding *finding, const struct hot_lines *hot, size_t first,
                      const char *label);

/* Says where the figures come from, and for counters how to get the line. Call it last. */
void hot_lines_credit(struct report *report, struct finding *finding, const struct kernel *kernel,
                      const char *estimate);

/* A rule about accesses that take more sectors or wavefronts than they need. */
struct access_rule {
    enum trace_site_kind load, store;
    const char *unit;   /* "sector" */
    const char *memory; /* "global" */
    waste_function *waste_of;
    bool (*is_harmless)(const struct kernel *kernel, const struct hot_line *line); /* may be NULL */
    /* Sets the message and the fix. */
    void (*describe)(struct report *report, const struct kernel *kernel, struct finding *finding,
                     const struct hot_line *line, const char *access);
};

bool access_can_judge(const struct access_rule *rule, const struct kernel *kernel);
void access_judge(const struct access_rule *rule, struct check *check, const struct kernel *kernel);

/* The bytes between adjacent lanes, whichever way they run; 0 if unknown or irregular. */
uint64_t hot_line_stride(const struct hot_line *line);

#endif
