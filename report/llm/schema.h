/* The form of a reply, in the part of JSON Schema that every provider takes. */
#ifndef REPORT_LLM_SCHEMA_H
#define REPORT_LLM_SCHEMA_H

#include <jansson.h>

/* Each item has these properties, which it takes over, and a title, analysis and resolution. */
json_t *schema_of_reply(json_t *item_properties);

json_t *schema_of_type(const char *type);

/* Takes over the array of strings. */
json_t *schema_of_choice(json_t *choices);

#endif
