/* Where a provider is reached, and with which key: from its usual environment variables. */
#ifndef REPORT_LLM_ENDPOINT_H
#define REPORT_LLM_ENDPOINT_H

#include "report/llm/options.h"
#include "report/llm/provider.h"

struct endpoint {
    const char *url;
    const char *model; /* may be NULL */
    bool is_own_server;
    const char *headers[4]; /* ends with NULL */
    const char *key;        /* may be NULL */
    const char *password;   /* in the URL; may be NULL */
};

/* Returns NULL, or what is missing or wrong. A dry run needs no key. */
const char *endpoint_find(struct arena *arena, const struct llm_options *options,
                          struct endpoint *endpoint);

/* The text without the key and the password. */
const char *endpoint_redact(struct arena *arena, const struct endpoint *endpoint, const char *text);

#endif
