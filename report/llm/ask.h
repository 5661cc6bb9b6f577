/* Puts one question to the model, with retries, and takes its answer apart. */
#ifndef REPORT_LLM_ASK_H
#define REPORT_LLM_ASK_H

#include <jansson.h>
#include <stdio.h>

#include "report/base/memory.h"
#include "report/llm/options.h"

struct prompt {
    const char *instructions;
    const char *text;
    json_t *schema; /* of an object with "summary" and "items" */
};

/* No text of it holds the key. After a dry run, all is NULL. */
struct reply {
    const char *problem; /* NULL if it went well */
    const char *model;
    const char *summary; /* of a reply in plain text, all of it */
    json_t *items; /* an array for the caller to release, or NULL; its members are unchecked */
};

/* A dry run prints the request on `shown`. Ctrl-C ends the wait, not the command. */
struct reply llm_ask(struct arena *arena, const struct llm_options *options,
                     const struct prompt *prompt, FILE *shown);

/* The "llm" object of docs/json.md, with no items yet. */
json_t *advice_create(const struct llm_options *options);

/* Adds an item with the model's three texts, and returns it; NULL if they are not all there. */
json_t *advice_add_item(json_t *advice, const json_t *said);

#endif
