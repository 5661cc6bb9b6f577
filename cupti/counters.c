/* --measure counters: the Range Profiler, started and stopped around one launch, which it replays.
 * Ranges carry no kernel name, so that bracket is the only sure way to match them. */
#include <stdlib.h>

#include "cupti/metric_set.h"
#include "cupti/profiler.h"
#include "cupti/run.h"
#include "trace/map.h"

/* One more than we expect, so that a stray range shows. */
enum {
    MOST_RANGES = 2
};

static struct map sets; /* by chip */

/* Only one context can be profiled at a time. */
static struct {
    CUcontext context;
    CUpti_RangeProfiler_Object *profiler;
    const struct metric_set *set;
    uint8_t *data;
    size_t data_size;
} held;

static bool open_set(struct metric_set *set, CUcontext context, const char *chip,
                     struct problem *problem)
{
    PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, available, .ctx = context);
    if (!CUPTI_TRY(problem, ProfilerGetCounterAvailability, &available))
        return false;
    uint8_t *image = available.pCounterAvailabilityImage =
        calloc(available.counterAvailabilityImageSize, 1);
    if (!image)
        return problem_out_of_memory(problem);
    if (CUPTI_TRY(problem, ProfilerGetCounterAvailability, &available) &&
        metric_set_open(set, chip, image, problem))
        return true; /* NOLINT(clang-analyzer-unix.Malloc): CUPTI may keep the image */
    free(image);
    return false;
}

static const struct metric_set *set_for(const struct launch *launch, struct problem *problem)
{
    const char *chip = profiler_prepare(launch->device, CUPTI_PROFILER_RANGE_PROFILING, problem);
    if (!chip)
        return NULL;
    struct map_entry *entry = map_add(&sets, chip, strlen(chip));
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof(struct metric_set));
    struct metric_set *set = entry ? entry->pointer : NULL;
    if (!set)
        problem_out_of_memory(problem);
    return set && (set->host || open_set(set, launch->context, chip, problem)) ? set : NULL;
}

static bool empty_the_data(struct problem *problem)
{
    PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, empty,
               .pRangeProfilerObject = held.profiler, .counterDataSize = held.data_size,
               .pCounterData = held.data);
    return CUPTI_TRY(problem, RangeProfilerCounterDataImageInitialize, &empty);
}

static bool configure(struct problem *problem)
{
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params, size,
               .pRangeProfilerObject = held.profiler,
               .pMetricNames = (const char **)held.set->names, .numMetrics = held.set->count,
               .maxNumOfRanges = MOST_RANGES, .maxNumRangeTreeNodes = MOST_RANGES);
    if (!CUPTI_TRY(problem, RangeProfilerGetCounterDataSize, &size))
        return false;
    held.data_size = size.counterDataSize;
    if (!(held.data = calloc(held.data_size, 1)))
        return problem_out_of_memory(problem);
    PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, config, .pRangeProfilerObject = held.profiler,
               .configSize = held.set->image_size, .pConfig = held.set->image,
               .counterDataImageSize = held.data_size, .pCounterDataImage = held.data,
               .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay,
               .maxRangesPerPass = MOST_RANGES, .numNestingLevels = 1, .minNestingLevel = 1,
               .passIndex = 0, .targetNestingLevel = 1);
    return empty_the_data(problem) && CUPTI_TRY(problem, RangeProfilerSetConfig, &config);
}

static void release(CUcontext context)
{
    if (!held.profiler || (context && context != held.context))
        return;
    PARAMETERS(CUpti_RangeProfiler_Disable_Params, disable, .pRangeProfilerObject = held.profiler);
    cupti.RangeProfilerDisable(&disable);
    free(held.data);
    held = (__typeof__(held)){0};
}

static bool hold(const struct launch *launch, struct problem *problem)
{
    if (held.context == launch->context)
        return true;
    release(NULL);
    const struct metric_set *set = set_for(launch, problem);
    PARAMETERS(CUpti_RangeProfiler_Enable_Params, enable, .ctx = launch->context);
    if (!set || !CUPTI_TRY(problem, RangeProfilerEnable, &enable))
        return false;
    held = (__typeof__(held)){
        .context = launch->context, .profiler = enable.pRangeProfilerObject, .set = set};
    return configure(problem);
}

static bool begin(const struct launch *launch, struct problem *problem)
{
    if (!hold(launch, problem))
        return false;
    PARAMETERS(CUpti_RangeProfiler_Start_Params, start, .pRangeProfilerObject = held.profiler);
    return CUPTI_TRY(problem, RangeProfilerStart, &start);
}

static enum outcome record(const struct launch *launch, struct problem *problem)
{
    struct trace_kernel_counts counts = profiler_new_counts(launch, TRACE_SOURCE_CUPTI_COUNTERS);
    if (!metric_set_evaluate(held.set, held.data, held.data_size, &counts, problem))
        return OUTCOME_FAILED;
    /* Every kernel executes at least its exit. */
    if (!counts.metrics[TRACE_WARP_INSTRUCTIONS]) {
        problem_set(problem, "try --measure lines", "CUPTI counted nothing in it");
        return OUTCOME_NO_DATA;
    }
    run.recorder->write(TRACE_KERNEL_COUNTS, &counts, sizeof counts, NULL, 0);
    return OUTCOME_MEASURED;
}

static enum outcome end(const struct launch *launch, struct problem *problem)
{
    PARAMETERS(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = held.profiler);
    PARAMETERS(CUpti_RangeProfiler_DecodeData_Params, decode,
               .pRangeProfilerObject = held.profiler);
    PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo_Params, info, .pCounterDataImage = held.data,
               .counterDataImageSize = held.data_size);
    if (!CUPTI_TRY(problem, RangeProfilerStop, &stop) ||
        !CUPTI_TRY(problem, RangeProfilerDecodeData, &decode) ||
        !CUPTI_TRY(problem, RangeProfilerGetCounterDataInfo, &info))
        return OUTCOME_FAILED;
    enum outcome outcome = OUTCOME_NO_DATA;
    if (launch->call && info.numTotalRanges == 1 && decode.numOfRangeDropped == 0)
        outcome = record(launch, problem);
    else
        problem_set(problem, "try --measure lines",
                    "CUPTI gave %zu ranges for one launch, and dropped %zu", info.numTotalRanges,
                    decode.numOfRangeDropped);
    return outcome == OUTCOME_FAILED || !empty_the_data(problem) ? OUTCOME_FAILED : outcome;
}

const struct profiler counters_profiler = {"kernel counters", false, begin, end, release};
