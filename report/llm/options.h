/* What the command line says about the language model. */
#ifndef REPORT_LLM_OPTIONS_H
#define REPORT_LLM_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

struct llm_options {
    const struct provider *provider; /* NULL: none is asked, and nothing leaves the machine */
    const char *model;               /* NULL: the provider's default */
    bool is_dry_run;
    size_t budget;  /* bytes of findings and source in one request */
    size_t tokens;  /* of one reply; 0: the provider's default */
    size_t seconds; /* for one request, with its retries */
};

#define LLM_DEFAULT_OPTIONS ((struct llm_options){.budget = 100000, .seconds = 600})

/* Applies "llm", "model" or an option that starts with "llm-". Returns NULL, or what it takes. */
const char *llm_option_apply(struct llm_options *options, const char *name, const char *value);

/* Complains and returns false if the options do not go together. */
bool llm_options_check(const struct llm_options *options);

#endif
