#include "report/formats/printer.h"

#include <inttypes.h>
#include <string.h>

#include "report/base/escape.h"
#include "report/base/json_values.h"
#include "report/base/paths.h"

#define MOST_NAME_BYTES 80
#define DEEPEST_ARGUMENTS 3

const char *ink_of(enum severity severity)
{
    return severity == SEVERITY_ERROR ? "1;31" : severity == SEVERITY_WARNING ? "1;35" : "1;36";
}

void print_part(const struct printer *printer, const char *ink, const char *format, ...)
{
    struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *text = printable(&arena, arena_format_list(&arena, format, arguments));
    va_end(arguments);
    if (ink && printer->style.has_colour)
        fprintf(printer->out, "\033[%sm%s\033[0m", ink, text);
    else
        fputs(text, printer->out);
    arena_free(&arena);
}

const char *place_of(const struct printer *printer, const struct location *location, bool is_brief)
{
    const char *path = location->file ? location->file : location->module;
    if (!path)
        return "unknown location";
    const char *shorter =
        is_brief ? basename(path) : path_below(&printer->report->arena, printer->folder, path);
    path = shorter ? shorter : path;
    if (location->file)
        return report_format(printer->report, "%s:%u", path, location->line);
    return report_format(printer->report, "%s+0x%" PRIx64, path, location->offset);
}

const char *place_in_json(const struct printer *printer, const json_t *location)
{
    const struct location place = {
        .file = json_text_at(location, "file"),
        .line = (unsigned)json_integer_value(json_object_get(location, "line")),
    };
    const char *function = json_text_at(location, "function");
    return !place.file && function ? brief_name(printer->report, function)
                                   : place_of(printer, &place, false);
}

static const char *cut_to_depth(struct report *report, const char *name, size_t deepest)
{
    static const char unnamed[] = "(anonymous namespace)::";
    char *brief = arena_array(&report->arena, strlen(name) + 1, strlen("<..."));
    size_t depth = 0;
    for (char *end = brief; *name; name++) {
        while (strncmp(name, unnamed, strlen(unnamed)) == 0 && name[strlen(unnamed)])
            name += strlen(unnamed);
        depth -= depth && *name == '>';
        if (depth <= deepest)
            *end++ = *name;
        if (*name == '<' && depth++ == deepest)
            end = stpcpy(end, "...");
    }
    return brief;
}

const char *brief_name(struct report *report, const char *name)
{
    const char *brief = cut_to_depth(report, name, SIZE_MAX);
    for (size_t depth = DEEPEST_ARGUMENTS; strlen(brief) > MOST_NAME_BYTES && depth--;)
        brief = cut_to_depth(report, name, depth);
    return brief;
}

const char *device_labels(struct report *report, const void *const *devices, size_t count)
{
    const char *text = "an unknown device";
    for (size_t i = 0; i < count; i++) {
        const char *label = ((const struct device *)devices[i])->label;
        text = i ? report_format(report, "%s%s%s", text, i + 1 < count ? ", " : " and ", label)
                 : label;
    }
    return text;
}
