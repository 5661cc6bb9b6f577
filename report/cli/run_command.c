/* `warpcheck run`: runs a program under the shim, then judges the traces of its processes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "report/base/escape.h"
#include "report/base/figures.h"
#include "report/base/status.h"
#include "report/cli/commands.h"
#include "report/cli/compile.h"
#include "report/cli/libraries.h"
#include "report/cli/obstacles.h"
#include "report/cli/offspring.h"
#include "report/cli/outputs.h"
#include "report/cli/parallel.h"
#include "report/cli/program.h"
#include "report/cli/trace_files.h"
#include "report/model/analysis.h"

struct run {
    struct options *options;
    struct arena *arena;
    struct job job;
    const char *id;
    const char *trace_folder;
    const char *private_folder; /* NULL until one is needed */
    bool keeps_private_folder;
};

static const char *private_folder(struct run *run)
{
    if (!run->private_folder)
        run->private_folder = folder_create_private(run->arena);
    return run->private_folder;
}

/* A path that LD_PRELOAD can hold, or NULL. The shim finds its siblings through the same link. */
static const char *find_shim(struct run *run)
{
    const char *folder = libraries_folder(run->arena);
    if (!folder)
        return NULL;
    const char *shim = arena_format(run->arena, "%s/" SHIM_NAME, folder);
    if (access(shim, R_OK) != 0) {
        complain("cannot read %s: %s; keep bin/ and lib/ side by side", shim, strerror(errno));
        return NULL;
    }
    if (path_suits_preload(shim))
        return shim;
    if (!private_folder(run))
        return NULL;
    const char *link = arena_format(run->arena, "%s/lib", run->private_folder);
    if (symlink(folder, link) == 0)
        return arena_format(run->arena, "%s/" SHIM_NAME, link);
    complain("cannot create %s: %s", link, strerror(errno));
    return NULL;
}

/* To a variable that holds a list with colons. */
static bool prepend(struct arena *arena, const char *variable, const char *item)
{
    const char *others = getenv(variable);
    const char *list = others && *others ? arena_format(arena, "%s:%s", item, others) : item;
    return setenv(variable, list, true) == 0;
}

static const char *recording_options(const struct run *run)
{
    struct arena *arena = run->arena;
    const char *text = arena_format(arena, "--trace=%s", shell_quoted(arena, run->trace_folder));
    for (size_t i = 0; i < run->options->recording.count; i++) {
        const struct option_pair *option = &run->options->recording.items[i];
        if (strcmp(option->name, "trace") != 0)
            text = arena_format(arena, "%s --%s=%s", text, option->name,
                                shell_quoted(arena, option->value));
    }
    return text;
}

/* Unique even among the hosts that share a trace folder. */
static const char *new_run_id(struct arena *arena)
{
    struct timespec now;
    char host[256] = "";
    clock_gettime(CLOCK_REALTIME, &now);
    gethostname(host, sizeof host - 1);
    return arena_format(arena, "%s-%d-%lld.%09ld", host, getpid(), (long long)now.tv_sec,
                        now.tv_nsec);
}

static bool can_start(const struct options *options)
{
    if (!options->operands.count)
        return complain("run needs a program; see `warpcheck --help`");
    if (options->settings.device == DEVICE_GPU && !settings_gpu_present())
        return complain("--device gpu: %s; see `warpcheck doctor`, or use --device cpu",
                        settings_driver_installed()
                            ? "NVIDIA's driver offers no GPU"
                            : "there is no GPU, as no NVIDIA driver is installed");
    return true;
}

/* A job that has waited for its turn should run, even if the folder is wrong. */
static const char *choose_trace_folder(struct run *run)
{
    const char *asked = run->options->settings.trace_folder;
    const char *folder = asked ? folder_prepare(run->arena, asked) : private_folder(run);
    if (folder || !asked)
        return folder;
    folder = folder_create_private(run->arena);
    if (folder)
        complain("the trace goes to %s instead, and stays there", folder);
    return folder;
}

static bool prepare(struct run *run)
{
    const char *shim = find_shim(run);
    run->trace_folder = shim ? choose_trace_folder(run) : NULL;
    if (!run->trace_folder)
        return false;
    run->id = new_run_id(run->arena);
    /* AddressSanitizer stops if a library comes before it. The shim waives that too, but not for a
     * program with default options of its own, as CUDA's need for protect_shadow_gap=0
     * makes usual. */
    if (prepend(run->arena, "LD_PRELOAD", shim) &&
        prepend(run->arena, "ASAN_OPTIONS", "verify_asan_link_order=0") &&
        setenv(OPTIONS_VARIABLE, recording_options(run), true) == 0 &&
        setenv(RUN_VARIABLE, run->id, true) == 0)
        return true;
    return complain("cannot set the program's environment: %s", strerror(errno));
}

/* A kept folder may also hold the traces of earlier runs, or of other ranks. */
static bool add_own_traces(struct report *report, const struct run *run)
{
    path_list paths = {0};
    size_t others = 0;
    bool is_good = trace_files_in(run->arena, run->trace_folder, &paths);
    for (size_t i = 0; is_good && i < paths.count; i++) {
        const char *id = trace_file_run(run->arena, paths.items[i]);
        if (id && strcmp(id, run->id) == 0)
            is_good = analysis_add_trace(report, paths.items[i]);
        else if (id || run->options->settings.trace_folder)
            others++;
        else
            report_gap(report, "one of the processes", "its trace has no readable beginning",
                       "see that the temporary folder has room, or give --trace another");
    }
    if (others)
        complain(
            "%s also holds %s of other runs, which `warpcheck report` would merge with this one",
            run->trace_folder, figure_count(others, "trace").text);
    free(paths.items);
    return is_good;
}

/* The words to execute; NULL, with the status, if a source file cannot be built. */
static const char *const *command_to_run(struct run *run, const struct held_signals *signals,
                                         int *status)
{
    struct options *options = run->options;
    if (!is_cuda_source(options->operands.items[0]))
        return options->operands.items;
    const char **words = arena_array(run->arena, options->operands.count + 1, sizeof *words);
    memcpy(words, options->operands.items, options->operands.count * sizeof *words);
    words[0] =
        private_folder(run) ? compile_source(options, run->private_folder, signals, status) : NULL;
    return words[0] ? words : NULL;
}

static int report_on_run(struct run *run, struct report *report, struct obstacle obstacle)
{
    struct options *options = run->options;
    bool has_offspring = offspring_live_on();
    if (has_offspring)
        report_gap(report, "processes that the program left running",
                   "they had not ended when it did",
                   report_format(report, "when they have, run `warpcheck report %s`",
                                 shell_quoted(run->arena, run->trace_folder)));
    bool is_read = add_own_traces(report, run);
    if (obstacle.why && !report->processes.count)
        report_gap(report, report->command[0], obstacle.why, obstacle.remedy);
    if (is_read)
        analysis_finish(report);
    /* What was recorded must not be lost with the report. */
    bool has_failed = !is_read || !outputs_deliver(report, options);
    if (has_failed)
        complain("the trace is kept in %s", run->trace_folder);
    run->keeps_private_folder = has_offspring || (has_failed && !options->settings.trace_folder);
    return has_failed ? STATUS_FAILED : outputs_gate(report, options->fail_on, report->exit_status);
}

static int run_and_report(struct run *run, struct report *report,
                          const struct held_signals *signals)
{
    int status = STATUS_FAILED;
    const char *const *command = command_to_run(run, signals, &status);
    if (!command || !prepare(run))
        return status;
    struct obstacle obstacle = obstacle_to_preloading(run->arena, command[0]);
    if (obstacle.why)
        complain("%s cannot be checked: %s; %s", command[0], obstacle.why, obstacle.remedy);
    /* Before the run, since launchers kill every rank when one fails. */
    if (run->job.rank)
        parallel_name_merge(&run->job, run->options, run->trace_folder);
    offspring_adopt();
    if (!program_run(command, signals, &status) || run->job.rank)
        return status;
    report->command = run->options->operands.items;
    report->has_exit_status = true;
    report->exit_status = status;
    return report_on_run(run, report, obstacle);
}

static int run_with(struct options *options)
{
    struct report report = {0};
    struct run run = {.options = options, .arena = &options->arena, .job = job_of_this_process()};
    int status = STATUS_FAILED;
    if (can_start(options) &&
        (run.job.rank ? parallel_prepare(&run.job, options) : outputs_prepare(&report, options))) {
        struct held_signals signals;
        signals_hold(&signals);
        status = run_and_report(&run, &report, &signals);
        if (run.private_folder && !run.keeps_private_folder)
            folder_remove(run.private_folder);
        signals_release(&signals);
    }
    report_free(&report);
    return status;
}

int run_command(char **words)
{
    return options_act_on(words, COMMAND_RUN, run_with);
}
