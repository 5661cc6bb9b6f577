// A workload's command line: VARIANT [SIZE] [OPTIONS], --list, --describe or --help.
#pragma once

#include "error.h"

#include <cstdlib>
#include <cstring>
#include <vector>

inline bool same(const char *a, const char *b)
{
    return std::strcmp(a, b) == 0;
}

inline int parse_number(const char *name, const char *text, int least, int most)
{
    char *end;
    long number = std::strtol(text, &end, 10);
    if (end == text || *end != '\0' || number < least || number > most)
        throw UsageError("bad %s '%s': it takes %d to %d", name, text, least, most);
    return static_cast<int>(number);
}

struct Option {
    const char *name, *help;
    const char *value; // the default, or null

    int number(int least, int most) const
    {
        return parse_number(name, value, least, most);
    }
};

struct Sizes {
    const char *meaning;
    int least, usual, full, most; // `usual` suits an emulator, and `full` a GPU
};

struct Workload {
    const char *name, *summary;
    Sizes sizes;
    std::vector<Option *> options = {};
};

enum class Result {
    exact,
    racy
};

// What the command line knows of a variant.
struct Step {
    const char *name, *summary;
    Result result;
};

struct Request {
    size_t step;
    int size;
    bool timed;
};

inline void print_usage(std::FILE *out, const Workload &workload, const std::vector<Step> &steps)
{
    std::fprintf(out, "usage: %s VARIANT [SIZE] [OPTIONS], or --list, --describe or --help\n%s\n",
                 workload.name, workload.summary);
    std::fprintf(out, "VARIANT ('fixed' always names the last):\n");
    for (const Step &step : steps)
        std::fprintf(out, "  %-12s %s\n", step.name, step.summary);
    const Sizes &sizes = workload.sizes;
    std::fprintf(out, "SIZE: %s, %d to %d; by default %d; 'full' is %d\nOPTIONS:\n", sizes.meaning,
                 sizes.least, sizes.most, sizes.usual, sizes.full);
    std::fprintf(out, "  %-12s repeat the work and print its times\n", "--time");
    for (const Option *option : workload.options)
        std::fprintf(out, "  %-12s %s%s%s\n", option->name, option->help,
                     option->value ? "; by default " : "", option->value ? option->value : "");
}

// Returns whether `word` was a question about the workload.
inline bool answer_question(const char *word, const Workload &workload,
                            const std::vector<Step> &steps)
{
    if (same(word, "--help")) {
        print_usage(stdout, workload, steps);
    } else if (same(word, "--list")) {
        for (const Step &step : steps)
            std::puts(step.name);
    } else if (same(word, "--describe")) {
        std::printf("%s\t%s\t%s\n", workload.name, workload.summary, workload.sizes.meaning);
        for (const Step &step : steps)
            std::printf("%s\t%s\t%s\n", step.name, step.summary,
                        step.result == Result::racy ? "racy" : "exact");
    } else {
        return false;
    }
    return true;
}

inline size_t find_step(const char *name, const std::vector<Step> &steps)
{
    for (size_t i = 0; i < steps.size(); i++)
        if (same(name, steps[i].name))
            return i;
    if (!same(name, "fixed"))
        throw UsageError("unknown variant '%s'", name);
    return steps.size() - 1;
}

inline Option &find_option(const char *name, const Workload &workload)
{
    for (Option *option : workload.options)
        if (same(name, option->name))
            return *option;
    throw UsageError("unknown option '%s'", name);
}

inline Request parse_arguments(int argc, char **argv, const Workload &workload,
                               const std::vector<Step> &steps)
{
    const Sizes &sizes = workload.sizes;
    Request request{0, sizes.usual, false};
    int operands = 0;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (same(word, "--time")) {
            request.timed = true;
        } else if (std::strncmp(word, "--", 2) == 0) {
            Option &option = find_option(word, workload);
            if (++i == argc)
                throw UsageError("%s needs a value", word);
            option.value = argv[i];
        } else if (++operands == 1) {
            request.step = find_step(word, steps);
        } else if (operands == 2) {
            request.size = same(word, "full") ? sizes.full
                                              : parse_number("size", word, sizes.least, sizes.most);
        } else {
            throw UsageError("one argument too many: '%s'", word);
        }
    }
    if (operands == 0)
        throw UsageError("%s is missing", "VARIANT");
    return request;
}
