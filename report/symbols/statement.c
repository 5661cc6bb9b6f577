#include "report/symbols/statement.h"

#include <ctype.h>
#include <string.h>

#include "report/symbols/names.h"

static const char *find_word(const char *line, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = line; length && (at = strstr(at, word)); at++)
        if ((at == line || !is_word_character(at[-1])) && !is_word_character(at[length]))
            return at;
    return NULL;
}

bool statement_returns(const char *line)
{
    const char *word = find_word(line, "return");
    return word && word < strchrnul(line, ';');
}

bool statement_only_calls(const char *line, const char *function)
{
    const char *start = function ? find_word(line, function) : NULL;
    if (!start)
        return false;
    /* Back over the scopes or the object, and then to what ends the code before. */
    while (start > line && (is_word_character(start[-1]) || strchr(":.->[]", start[-1])))
        start--;
    while (start > line && isspace((unsigned char)start[-1]))
        start--;
    return start == line || strchr(";{})", start[-1]);
}
