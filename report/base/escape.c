#include "report/base/escape.h"

#include <stdlib.h>
#include <string.h>

#include "trace/words.h"

/* The length of the UTF-8 sequence at `text`, or 0 if it is invalid. */
static size_t decode_utf8(const char *text, uint32_t *code)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least_of_length[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

static bool steers_terminal(uint32_t code)
{
    return (code < ' ' && code != '\t') || (code >= 0x7f && code <= 0x9f) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

const char *printable(struct arena *arena, const char *text)
{
    char *shown = arena_array(arena, strlen(text) + 1, strlen("\\xff"));
    for (char *end = shown; *text;) {
        uint32_t code;
        size_t length = decode_utf8(text, &code);
        if (length == 0 || steers_terminal(code)) {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
        } else {
            end = mempcpy(end, text, length);
            text += length;
        }
    }
    return shown;
}

/* In one write, so that the lines of several processes do not mix. */
static void print_escaped(FILE *out, const char *prefix, const char *format, va_list arguments)
{
    struct arena arena = {0};
    const char *text = printable(&arena, arena_format_list(&arena, format, arguments));
    fputs(arena_format(&arena, "%s%s\n", prefix, text), out);
    arena_free(&arena);
}

void print_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_escaped(out, "", format, arguments);
    va_end(arguments);
}

bool complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_escaped(stderr, "warpcheck: ", format, arguments);
    va_end(arguments);
    return false;
}

char *valid_utf8(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *valid = must(calloc(strlen(text) + 1, strlen(replacement)));
    for (char *end = valid; *text;) {
        uint32_t code;
        size_t length = decode_utf8(text, &code);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    return valid;
}

const char *shell_quoted(struct arena *arena, const char *word)
{
    return arena_adopt(arena, word_quoted(word));
}
