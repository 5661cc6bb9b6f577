#include "report/base/figures.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct figure figure_number(uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    struct figure figure = {0};
    char *out = figure.text;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}

struct figure figure_count(uint64_t count, const char *noun)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.30s %s%s", figure_number(count).text, noun,
             count == 1 ? "" : "s");
    return figure;
}

struct figure figure_ratio(double ratio)
{
    struct figure figure;
    double tenths = round(ratio * 10);
    snprintf(figure.text, sizeof figure.text, "%.*f", fmod(tenths, 10) != 0, tenths / 10);
    return figure;
}

struct figure figure_percent(double share)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.0f%%", share * 100);
    return figure;
}

static struct figure scaled(double value, double step, const char *const *unit)
{
    /* Rounded as it will be shown, lest that be "1000 us". */
    for (; round(value * 10) >= step * 10 && unit[1]; unit++)
        value /= step;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.30s %s", figure_ratio(value).text, *unit);
    return figure;
}

struct figure figure_bytes(uint64_t bytes)
{
    const char *const units[] = {bytes == 1 ? "byte" : "bytes", "KiB", "MiB", "GiB", "TiB", NULL};
    return scaled((double)bytes, 1024, units);
}

struct figure figure_time(uint64_t nanoseconds)
{
    const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return scaled((double)nanoseconds, 1000, units);
}

double ratio_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}
