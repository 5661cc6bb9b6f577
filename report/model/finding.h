/* Findings: one for each rule and location, however many stacks and processes lead there. */
#ifndef REPORT_MODEL_FINDING_H
#define REPORT_MODEL_FINDING_H

#include <jansson.h>

#include "report/model/kernels.h"

#define EXCERPT_CONTEXT 2

struct check;

enum severity {
    SEVERITY_NOTE = 1,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
};

struct related {
    const struct location *location;
    const char *label;  /* what happens there; it reads before "at FILE:LINE" */
    const char *source; /* its line, if findings_finish() has found it */
};

enum source_problem {
    SOURCE_IS_MISSING = 1,
    SOURCE_HAS_CHANGED,
};

struct symptom {
    const char *rule_id;
    const struct location *location;
};

struct finding {
    const struct rule *rule;
    enum severity severity;
    struct blame blame;
    const struct site *site; /* the call, or the kernel's launch; may be NULL */
    struct location_list device_stack;
    const char *kernel;
    bool is_in_kernel;               /* and not about a call */
    const struct kernel *counted_in; /* if a kernel's counts show it; then these name the site */
    uint64_t instruction, instruction_kind;
    const struct suppression *suppression; /* that all its occurrences match, or NULL */
    rank_list ranks;
    LIST(const struct device *) devices;
    LIST(struct related) related;
    LIST(struct symptom) symptoms;
    bool is_superseded;
    uint64_t count;
    void *tally; /* the rule's own: rule->tally_size bytes, zeroed */

    const char *message;
    const char *detail; /* the evidence in words; may be NULL */
    const char *fix;
    json_t *evidence;

    /* These rank it within its severity, in this order. */
    uint64_t cost_ns;
    double wasted; /* a warp's steps in the measured launches: sectors, wavefronts, instructions */
    double weight; /* only within its rule */

    /* Set by findings_finish(). The middle line is the finding's; all are NULL without source. */
    const char *excerpt[2 * EXCERPT_CONTEXT + 1];
    enum source_problem source_problem;
    char fingerprint[17];
    enum hiding hidden;
};

/* The finding of a host rule, to add to. A library's is lowered to a note. Only its most severe
 * occurrences count, so this returns NULL if it already has worse ones. */
struct finding *finding_at(struct check *check, const struct site *site, struct blame blame,
                           enum severity severity);

/* The finding of a kernel rule, to fill in. Figures of different kernels or devices do not add up,
 * so this returns NULL, having only counted it, if that line already has a weightier one. */
struct finding *finding_in_kernel(struct check *check, const struct kernel *kernel,
                                  const struct kernel_site *site, enum severity severity,
                                  uint64_t count, double weight);

/* Repeats are dropped. */
void finding_relate(struct finding *finding, const struct location *location, const char *label);

/* Relates the call that made an object. If that is in a helper, which does not tell one object from
 * another, the helper's caller follows. */
void finding_relate_maker(struct finding *finding, const struct site *maker, const char *label);

/* That rule's finding at that location, if there is or will be one, only follows from this one and
 * is dropped. It stays if it is the more severe, or if this one's rule is disabled. */
void finding_supersede(struct finding *finding, const char *rule_id,
                       const struct location *location);

/* Marks those findings, and the ones that a rule's `supersedes` names. */
void findings_mark_superseded(struct report *report);

/* Evidence, for JSON and the page. */
void finding_number(struct finding *finding, const char *name, uint64_t value);
void finding_ratio(struct finding *finding, const char *name, double value);
void finding_flag(struct finding *finding, const char *name, bool value);
void finding_text(struct finding *finding, const char *name, const char *value);

const char *severity_name(enum severity severity);
enum severity severity_named(const char *name); /* 0 if none */
const char *hiding_name(enum hiding hiding);

/* Words, fingerprints, ranks and hides the findings, and fetches their source. */
void findings_finish(struct report *report);

size_t findings_count(const struct report *report, enum severity severity);

void findings_free(struct report *report);

#endif
