/* `warpcheck doctor`: what this machine can check, and how to get the rest. */
#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/base/escape.h"
#include "report/base/status.h"
#include "report/cli/commands.h"
#include "report/cli/libraries.h"
#include "trace/diagnosis.h"

static void *load(const char *folder, const char *library, const char *function)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, library);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return handle ? dlsym(handle, function) : NULL;
}

static void print_row(const char *label, const char *verdict, const char *text)
{
    print_line(stdout, "%-22s%s%s", label, verdict, text);
}

static bool print_check(const char *label, const char *success, const struct problem *problem)
{
    if (!*problem->why) {
        print_row(label, "", success);
        return true;
    }
    print_row(label, "no: ", problem->why);
    print_row("", "to get it: ", problem->remedy);
    return false;
}

static void check_own_files(const char *folder)
{
    char shim[PATH_MAX];
    snprintf(shim, sizeof shim, "%s/" SHIM_NAME, folder);
    bool has_shim = access(shim, R_OK) == 0;
    print_row("host rules", has_shim ? "yes" : "no: reinstall warpcheck; it lacks ",
              has_shim ? "" : shim);
    bool has_cpu = load(folder, "libwarpcheck-cpu.so", "warpcheck_cpu_open") != NULL;
    print_row("--device cpu", has_cpu ? "yes" : "no: ", has_cpu ? "" : dlerror());
}

static void print_devices(const struct diagnosis *diagnosis, bool has_cupti)
{
    for (int i = 0; i < diagnosis->device_count; i++) {
        const struct device_diagnosis *device = &diagnosis->devices[i];
        char label[32], text[256];
        snprintf(label, sizeof label, "GPU %d", i);
        snprintf(text, sizeof text, "%s (%s%scompute capability %d.%d)", device->name, device->chip,
                 *device->chip ? ", " : "", device->compute_capability / 10,
                 device->compute_capability % 10);
        print_row(label, "", text);
        if (has_cupti) {
            print_check("  --measure counters", "yes", &device->counters);
            print_check("  --measure lines", "yes", &device->lines);
        }
    }
}

static void check_machine(const char *folder, __typeof__(warpcheck_cupti_diagnose) *diagnose)
{
    static struct diagnosis diagnosis;
    check_own_files(folder);
    fflush(stdout); /* in case a broken driver ends the process */
    diagnose(&diagnosis);
    char text[PATH_MAX + 32];
    snprintf(text, sizeof text, "yes, for CUDA %d.%d", diagnosis.driver_version / 1000,
             diagnosis.driver_version % 1000 / 10);
    bool has_driver = print_check("NVIDIA driver", text, &diagnosis.driver);
    snprintf(text, sizeof text, "%s (version %u)", diagnosis.cupti_path, diagnosis.cupti_version);
    bool has_cupti = print_check("libcupti", text, &diagnosis.library) && has_driver &&
                     print_check("stripped, driver API", "yes", &diagnosis.callbacks);
    if (has_cupti)
        print_check("--measure timeline", "yes", &diagnosis.timeline);
    print_devices(&diagnosis, has_cupti);
    if (!settings_driver_installed())
        puts("\nPrograms run on the CPU device here. They need PTX and symbols, as nvcc's defaults "
             "give.");
    else if (!has_driver)
        puts("\nPrograms get NVIDIA's runtime here, which will fail. Use --device cpu.");
    else
        puts("\nPrograms run on the GPU here.");
}

static void print_list(const char *const *names)
{
    for (; *names; names++)
        printf("  %s\n", *names);
}

static size_t count_of(const char *const *names)
{
    size_t count = 0;
    while (names[count])
        count++;
    return count;
}

static int check_chip(__typeof__(warpcheck_cupti_schedule) *make_schedule, char *chip)
{
    static struct schedule schedule;
    for (char *letter = chip; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    make_schedule(chip, &schedule);
    if (*schedule.problem.why) {
        complain("%s; %s", schedule.problem.why, schedule.problem.remedy);
        return STATUS_FAILED;
    }
    printf("--measure counters on %s: %zu metrics in %zu passes (a config image of %zu bytes)\n",
           chip, count_of(schedule.counters), schedule.passes, schedule.image_size);
    print_list(schedule.counters);
    if (*schedule.lines.why)
        printf("--measure lines on %s: no: %s\n", chip, schedule.lines.why);
    else
        printf("--measure lines on %s: %zu metrics\n", chip, count_of(schedule.line_metrics));
    print_list(schedule.line_metrics);
    return 0;
}

static int examine(const char *folder, char *chip)
{
    void *function = load(folder, "libwarpcheck-cupti.so",
                          chip ? "warpcheck_cupti_schedule" : "warpcheck_cupti_diagnose");
    if (!function) {
        complain("%s; reinstall warpcheck", dlerror());
        return STATUS_FAILED;
    }
    if (chip)
        return check_chip((__typeof__(warpcheck_cupti_schedule) *)function, chip);
    check_machine(folder, (__typeof__(warpcheck_cupti_diagnose) *)function);
    return 0;
}

int doctor_command(char **words)
{
    char *chip = NULL;
    if (words[0] && strcmp(words[0], "--chip") == 0 && words[1]) {
        chip = words[1];
        words += 2;
    } else if (words[0] && strncmp(words[0], "--chip=", strlen("--chip=")) == 0) {
        chip = *words++ + strlen("--chip=");
    }
    if (*words) {
        fputs("usage: warpcheck doctor [--chip NAME]    NAME is a chip such as GH100 or AD102\n",
              stderr);
        return STATUS_FAILED;
    }
    struct arena arena = {0};
    const char *folder = libraries_folder(&arena);
    int status = folder ? examine(folder, chip) : STATUS_FAILED;
    arena_free(&arena);
    return status;
}
