#include "report/base/json_values.h"

#include <stdlib.h>
#include <string.h>

#include "report/base/escape.h"

json_t *json_text(const char *text)
{
    if (!text)
        return NULL;
    char *valid = valid_utf8(text);
    json_t *string = must(json_string(valid));
    free(valid);
    return string;
}

json_t *json_count(uint64_t count)
{
    return must(json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count));
}

void json_put(json_t *object, const char *key, json_t *value)
{
    if (value && json_object_set_new(object, key, value) != 0)
        must(NULL);
}

json_t *json_put_object(json_t *object, const char *key)
{
    json_t *member = must(json_object());
    json_put(object, key, member);
    return member;
}

json_t *json_put_array(json_t *object, const char *key)
{
    json_t *member = must(json_array());
    json_put(object, key, member);
    return member;
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, json_text(text));
}

json_t *json_add(json_t *array, json_t *value)
{
    if (value && json_array_append_new(array, value) != 0)
        must(NULL);
    return value;
}

json_t *json_add_object(json_t *array)
{
    return json_add(array, must(json_object()));
}

const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool json_text_is(const json_t *object, const char *key, const char *text)
{
    const char *value = json_text_at(object, key);
    return value && strcmp(value, text) == 0;
}
