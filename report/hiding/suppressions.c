#include "report/hiding/suppressions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/base/escape.h"
#include "report/base/text.h"
#include "report/hiding/rule_names.h"

#define MOST_LINE_DIGITS 9

static char *trimmed(char *text)
{
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Compilers space template arguments differently, and so do people. */
static char *without_spaces(struct arena *arena, const char *text)
{
    char *packed = arena_zeroed(arena, strlen(text) + 1);
    for (char *end = packed; *text; text++)
        if (!isspace((unsigned char)*text))
            *end++ = *text;
    return packed;
}

/* Only after a space, since a lambda's name holds a '#'. */
static void cut_comment(char *line)
{
    for (char *hash = line; (hash = strchr(hash, '#')); hash++) {
        if (hash == line || isspace((unsigned char)hash[-1])) {
            *hash = '\0';
            return;
        }
    }
}

static unsigned cut_source_line(char *pattern)
{
    char *colon = strrchr(pattern, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (!digits || digits > MOST_LINE_DIGITS || colon[1 + digits] || colon[1] == '0')
        return 0;
    *colon = '\0';
    return (unsigned)strtoul(colon + 1, NULL, 10);
}

/* Returns NULL, or what is wrong with the line. */
static const char *parse_line(struct suppressions *suppressions, char *line, const char *origin)
{
    struct arena *arena = &suppressions->arena;
    if (strlen(line) > SUPPRESSIONS_MOST_LINE_BYTES)
        return arena_format(arena, "the line is longer than %d bytes",
                            SUPPRESSIONS_MOST_LINE_BYTES);
    cut_comment(line);
    if (!*trimmed(line))
        return NULL;
    const char *name = trimmed(strsep(&line, ":"));
    if (!line || !*name)
        return "write RULE:PATTERN, such as memory-leak:third_party/";
    const struct rule *rule = rule_named(name);
    if (!rule && strcmp(name, "*") != 0)
        return no_such_rule(arena, name);
    char *pattern = without_spaces(arena, line);
    unsigned source_line = cut_source_line(pattern);
    if (!*pattern)
        return "the pattern is empty; * matches everything";
    struct suppression *suppression = arena_zeroed(arena, sizeof *suppression);
    *suppression = (struct suppression){origin, rule, pattern, source_line};
    LIST_ADD(suppressions->list, suppression);
    return NULL;
}

const char *suppressions_parse(struct suppressions *suppressions, const char *file,
                               const char *bytes, size_t size)
{
    struct arena *arena = &suppressions->arena;
    struct text text = {size ? bytes : "", size};
    const char *problem = text_problem(arena, text, SUPPRESSIONS_MOST_BYTES);
    if (problem)
        return arena_format(arena, "%s: %s", file, problem);
    struct lines lines = text_lines(arena, text);
    for (size_t i = 0; i < lines.count; i++) {
        const char *origin = arena_format(arena, "%s:%zu", file, i + 1);
        problem = parse_line(suppressions, lines.items[i], origin);
        if (problem)
            return arena_format(arena, "%s: %s", origin, problem);
    }
    return NULL;
}

bool suppressions_read(struct suppressions *suppressions, const char *path)
{
    struct text text;
    if (!text_read(&suppressions->arena, path, SUPPRESSIONS_MOST_BYTES, &text))
        return false;
    const char *problem = suppressions_parse(suppressions, path, text.bytes, text.size);
    return !problem || complain("%s", problem);
}

/* As the sanitizers do: a substring, in which * is any text, ^ the start and $ the end. */
static bool matches(const char *pattern, const char *text)
{
    bool is_pinned = *pattern == '^';
    pattern += is_pinned;
    for (;; is_pinned = false) {
        size_t length = strcspn(pattern, "*");
        size_t left = strlen(text);
        if (length && !pattern[length] && pattern[length - 1] == '$') {
            length--;
            return (is_pinned ? left == length : left >= length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        }
        const char *found = memmem(text, left, pattern, length);
        if (!found || (is_pinned && found != text))
            return false;
        if (!pattern[length])
            return true;
        text = found + length;
        pattern += length + 1;
    }
}

/* What a pattern is tried on. */
struct subject {
    const char *text;
    unsigned line; /* of a source file; else 0 */
};

struct subjects {
    LIST(struct subject) list;
    struct arena arena;
};

static void add_subject(struct subjects *subjects, const char *text, unsigned line)
{
    if (text)
        LIST_ADD(subjects->list, (struct subject){without_spaces(&subjects->arena, text), line});
}

static void add_frames(struct subjects *subjects, struct location_list stack)
{
    for (size_t i = 0; i < stack.count; i++) {
        add_subject(subjects, stack.items[i].file, stack.items[i].line);
        add_subject(subjects, stack.items[i].function, 0);
        add_subject(subjects, stack.items[i].module, 0);
    }
}

static bool covers(const struct suppression *suppression, const struct subjects *subjects)
{
    for (size_t i = 0; i < subjects->list.count; i++) {
        const struct subject *subject = &subjects->list.items[i];
        if ((!suppression->source_line || suppression->source_line == subject->line) &&
            matches(suppression->pattern, subject->text))
            return true;
    }
    return false;
}

static const struct suppression *search(const struct suppressions *suppressions,
                                        const struct occurrence *occurrence)
{
    struct subjects subjects = {0};
    add_subject(&subjects, "", 0); /* so that * needs no frame */
    add_subject(&subjects, occurrence->kernel, 0);
    add_subject(&subjects, occurrence->mangled_kernel, 0);
    add_frames(&subjects, occurrence->device_stack);
    add_frames(&subjects, occurrence->host_stack);
    const struct suppression *found = NULL;
    for (size_t i = 0; !found && i < suppressions->list.count; i++) {
        const struct suppression *next = suppressions->list.items[i];
        if ((!next->rule || next->rule == occurrence->rule) && covers(next, &subjects))
            found = next;
    }
    free(subjects.list.items);
    arena_free(&subjects.arena);
    return found;
}

const struct suppression *suppressions_match(struct suppressions *suppressions,
                                             const struct occurrence *occurrence)
{
    if (!suppressions || !suppressions->list.count)
        return NULL;
    /* A rule may ask once for each call. */
    size_t known = suppressions->verdicts.count;
    struct map_entry *entry =
        must(map_add(&suppressions->verdicts, occurrence, sizeof *occurrence));
    if (suppressions->verdicts.count > known)
        entry->pointer = (void *)search(suppressions, occurrence);
    return entry->pointer;
}

void suppressions_free(struct suppressions *suppressions)
{
    free(suppressions->list.items);
    map_clear(&suppressions->verdicts, NULL);
    arena_free(&suppressions->arena);
}
