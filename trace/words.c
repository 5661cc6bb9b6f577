#include "trace/words.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

char **words_split(const char *text)
{
    size_t length = strlen(text);
    size_t most_words = length / 2 + 2;
    char **words = malloc(most_words * sizeof *words + length + 1);
    if (!words)
        return NULL;
    char *out = (char *)(words + most_words);
    size_t count = 0;
    while (*text) {
        if (is_blank(*text)) {
            text++;
            continue;
        }
        words[count++] = out;
        char quote = 0;
        for (; *text && (quote || !is_blank(*text)); text++) {
            if (*text == '\\' && text[1] && (!quote || (quote == '"' && strchr("\"\\", text[1]))))
                *out++ = *++text;
            else if (*text == quote)
                quote = 0;
            else if (!quote && (*text == '\'' || *text == '"'))
                quote = *text;
            else
                *out++ = *text;
        }
        if (quote) {
            free(words);
            return NULL;
        }
        *out++ = '\0';
    }
    words[count] = NULL;
    return words;
}

char *word_quoted(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:@%";
    static const char quote[] = "'\\''";
    if (*word && !word[strspn(word, plain)])
        return strdup(word);
    char *quoted = calloc(strlen(word) * strlen(quote) + sizeof "''", 1);
    if (!quoted)
        return NULL;
    char *end = stpcpy(quoted, "'");
    for (; *word; word++)
        end = *word == '\'' ? stpcpy(end, quote) : mempcpy(end, word, 1);
    *end = '\'';
    return quoted;
}
