/* Builds and reads Jansson's values. What is unknown stays absent, and nothing here fails. */
#ifndef REPORT_BASE_JSON_VALUES_H
#define REPORT_BASE_JSON_VALUES_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A JSON string in which each invalid byte has become U+FFFD. NULL for NULL. */
json_t *json_text(const char *text);

/* A JSON integer; counts beyond its range stay at the largest. */
json_t *json_count(uint64_t count);

/* Sets a member, unless `value` is NULL. Takes the reference. */
void json_put(json_t *object, const char *key, json_t *value);
void json_put_text(json_t *object, const char *key, const char *text);

/* Likewise appends. These four return the member, which its parent owns. */
json_t *json_add(json_t *array, json_t *value);
json_t *json_add_object(json_t *array);
json_t *json_put_object(json_t *object, const char *key);
json_t *json_put_array(json_t *object, const char *key);

/* NULL unless that member is a string. */
const char *json_text_at(const json_t *object, const char *key);
bool json_text_is(const json_t *object, const char *key, const char *text);

#endif
