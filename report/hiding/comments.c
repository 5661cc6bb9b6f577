#include "report/hiding/comments.h"

#include <ctype.h>
#include <string.h>

#include "report/base/escape.h"
#include "report/hiding/rule_names.h"

#define BLANKS " \t"

static const char *const comment_starts[] = {"//", "/*", "#"};

/* What follows the word and any blanks, or NULL. */
static const char *after(const char *text, const char *word)
{
    if (!text || strncasecmp(text, word, strlen(word)) != 0)
        return NULL;
    return text + strlen(word) + strspn(text + strlen(word), BLANKS);
}

/* Where the line's list of rules begins, or NULL. */
static const char *find_list(const char *line, bool must_stand_alone)
{
    const char *first = line + strspn(line, BLANKS);
    for (const char *at = first; *at && (at == first || !must_stand_alone); at++) {
        for (size_t i = 0; i < COUNT_OF(comment_starts); i++) {
            const char *comment = after(at, comment_starts[i]);
            const char *name = comment ? strcasestr(comment, "warpcheck") : NULL;
            const char *list = after(after(after(name, "warpcheck"), ":"), "ignore");
            if (list)
                return list;
        }
    }
    return NULL;
}

static size_t id_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '-' || text[length] == '_')
        length++;
    return length;
}

/* A reason may follow the rules, so only the first word and those after a comma must be ids. */
static bool lists_rule(const struct finding *finding, unsigned above)
{
    const char *line = finding->excerpt[EXCERPT_CONTEXT - above];
    const char *list = line ? find_list(line, above > 0) : NULL;
    const struct location *location = finding->blame.location;
    struct arena arena = {0};
    bool is_listed = false;
    for (bool must_be_id = true; list && !is_listed;) {
        size_t length = id_length(list);
        const char *name = arena_text(&arena, list, length);
        const struct rule *rule = rule_named(name);
        if (!rule && must_be_id)
            complain("%s:%u: in the comment, %s", location->file, location->line - above,
                     length ? no_such_rule(&arena, name) : "`ignore` needs a rule's id");
        is_listed = rule == finding->rule;
        size_t gap = strspn(list + length, BLANKS ",");
        must_be_id = memchr(list + length, ',', gap) != NULL;
        list = rule ? list + length + gap : NULL;
    }
    arena_free(&arena);
    return is_listed;
}

bool comment_ignores(const struct finding *finding)
{
    return lists_rule(finding, 0) || lists_rule(finding, 1);
}
