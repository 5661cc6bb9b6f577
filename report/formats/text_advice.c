/* A language model's words. Each line is marked, so that none can pass for a finding. */
#include <string.h>

#include "report/base/escape.h"
#include "report/base/json_values.h"
#include "report/formats/printer.h"

static void print_quoted(const struct printer *printer, const char *ink, const char *lead,
                         const char *text)
{
    for (int indent = (int)strlen(lead); text && *text; lead = "") {
        int length = (int)strcspn(text, "\r\n");
        print_part(printer, INK_FAINT, "  > ");
        print_part(printer, ink, "%-*s%.*s", indent, lead, length, text);
        fputc('\n', printer->out);
        text += length + strspn(text + length, "\r\n");
    }
}

static void print_item(const struct printer *printer, const json_t *item, size_t number)
{
    struct report *report = printer->report;
    const json_t *location = json_object_get(item, "location");
    const char *severity = json_text_at(item, "severity");
    const char *title = json_text_at(item, "title");
    const char *status = json_text_at(item, "status");
    const char *heading = title ? title : "";
    if (severity)
        heading = report_format(report, "%s: %s", severity, heading);
    if (location)
        heading = report_format(report, "%s: %s", place_in_json(printer, location), heading);
    if (status)
        heading = report_format(report, "%s [%s]", heading, status);
    print_quoted(printer, INK_BOLD, report_format(report, "%zu. ", number), heading);
    print_quoted(printer, INK_PLAIN, "   ", json_text_at(item, "analysis"));
    print_quoted(printer, INK_PLAIN, "   fix: ", json_text_at(item, "resolution"));
}

void print_advice(const struct printer *printer, const json_t *advice)
{
    const char *model = json_text_at(advice, "model");
    const json_t *items = json_object_get(advice, "items");
    const char *summary = json_text_at(advice, "summary");
    if (!(summary && *summary) && !json_array_size(items))
        return;
    print_line(printer->out, "warpcheck: in the words of %s, a language model, which can be wrong:",
               model ? model : "an unnamed model");
    print_quoted(printer, INK_PLAIN, "", summary);
    for (size_t i = 0; i < json_array_size(items); i++)
        print_item(printer, json_array_get(items, i), i + 1);
    fputc('\n', printer->out);
}
