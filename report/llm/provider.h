/* A provider is one file that defines a struct provider: its protocol, and when to retry. */
#ifndef REPORT_LLM_PROVIDER_H
#define REPORT_LLM_PROVIDER_H

#include <jansson.h>

#include "report/llm/http.h"

struct credential {
    const char *variable;
    const char *header; /* what goes before the key */
};

struct question {
    const char *model; /* may be NULL on a server of the user's own */
    const char *instructions;
    const char *text;
    json_t *schema; /* NULL once the server has refused it */
    size_t tokens;
    bool is_own_server; /* a variable gave its address */
};

/* Texts may point into the reply's document. */
struct answer {
    const char *text;
    const char *model;
    const char *problem; /* NULL if the model finished its answer */
};

struct retry {
    bool is_allowed;
    double seconds; /* what the server asks for; negative if nothing */
};

struct provider {
    const char *name;
    const char *default_model; /* NULL: it has none */
    const char *address_variable;
    const char *default_address;
    struct credential credentials[2]; /* the first that is set is used */
    bool own_server_needs_no_key;
    const char *version_header; /* may be NULL */
    const char *schema_field;   /* what a server that refuses the schema names */

    unsigned attempts;
    double first_pause, longest_pause; /* doubling in between */
    double longest_asked_pause;

    const char *(*path)(struct arena *arena, const char *model);
    json_t *(*body)(const struct question *question);
    struct answer (*read)(struct arena *arena, const json_t *reply);
    /* `error` is the reply's error object, or NULL. */
    struct retry (*retry)(struct arena *arena, const struct http_reply *reply, const json_t *error);
};

extern const struct provider provider_gemini, provider_claude, provider_openai;

#define DEFAULT_TOKENS 16000
#define CUT_SHORT "the reply was cut short at its limit of tokens; raise --llm-tokens"

/* The rule that Anthropic's and OpenAI's clients share. */
struct retry retry_by_headers(struct arena *arena, const struct http_reply *reply);

/* `why` may be NULL. */
const char *problem_of_refusal(struct arena *arena, const char *why);
const char *problem_of_stop(struct arena *arena, const char *reason);

/* Joins the "text" members of the parts that `counts` accepts. */
const char *joined_text(struct arena *arena, const json_t *parts, bool (*counts)(const json_t *));

#endif
