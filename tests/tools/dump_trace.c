/* Prints a trace's records as JSON lines, so that tests see what was recorded, not what
 * was judged. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "trace/reader.h"

/* Field names in order; a leading $ marks a text, and * stands for all the rest. */
static const char *const layouts[][2] = {
    [TRACE_PROCESS] = {"process", "pid $host $directory $run $rank unix_time"},
    [TRACE_DEVICE] = {"device", "kind $name multiprocessors compute_capability"},
    [TRACE_MODULE] = {"module", "id $path $build_id file_size modified_ns is_program"},
    [TRACE_STACK] = {"stack", "id"},
    [TRACE_CALL] = {"call", "stack start_ns duration_ns correlation thread result $name operation "
                            "flags device stream object source bytes memory direction value "
                            "$kernel gx gy gz bx by bz shared_bytes rows slices object_pitch "
                            "object_slice_pitch source_pitch source_slice_pitch"},
    [TRACE_GAP] = {"gap", "scope $what $why $remedy"},
    [TRACE_EXIT] = {"exit", "status"},
    [TRACE_PLACE] = {"place", "id $file line column $function inlined_at"},
    [TRACE_CUBIN] = {"cubin", "id crc"},
    [TRACE_KERNEL_COUNTS] = {"kernel_counts",
                             "$kernel stack source launches gx gy gz bx by bz measured *"},
    [TRACE_SITE_COUNTS] = {"site_counts", "instruction $kernel source kind place cubin $function "
                                          "requests threads actual ideal divergent lane_bytes"},
    [TRACE_ACTIVITY] = {"activity", "kind start_ns duration_ns correlation device stream $kernel "
                                    "bytes direction pageable address faults registers "
                                    "shared_bytes local_bytes"},
    [TRACE_MEASURING] = {"measuring", "measure cupti_version $cupti_path"},
};

static json_t *text(const struct trace_reader *reader, uint64_t id)
{
    json_t *string = json_string(trace_reader_text(reader, id));
    return string ? string : json_null();
}

static json_t *metrics(const uint64_t *values)
{
    json_t *list = json_array();
    for (int i = 0; i < TRACE_METRIC_COUNT; i++)
        json_array_append_new(list, json_integer((json_int_t)values[i]));
    return list;
}

static json_t *frames(const struct trace_reader *reader, const struct trace_record *record)
{
    json_t *list = json_array();
    for (size_t at = 0; at < record->tail_size; at += sizeof(struct trace_frame)) {
        struct trace_frame frame;
        memcpy(&frame, record->tail + at, sizeof frame);
        json_array_append_new(list, json_pack("{sI si so so si}", "offset",
                                              (json_int_t)frame.offset, "module", frame.module,
                                              "file", text(reader, frame.file), "function",
                                              text(reader, frame.function), "line", frame.line));
    }
    return list;
}

static void print(const struct trace_reader *reader, const struct trace_record *record)
{
    json_t *object = json_pack("{ss sI}", "record", layouts[record->kind][0], "tail_size",
                               (json_int_t)record->tail_size);
    char names[512];
    snprintf(names, sizeof names, "%s", layouts[record->kind][1]);
    const uint64_t *field = record->fields;
    for (char *name = strtok(names, " "); name; name = strtok(NULL, " "), field++) {
        if (*name == '*')
            json_object_set_new(object, "metrics", metrics(field));
        else if (*name == '$')
            json_object_set_new(object, name + 1, text(reader, *field));
        else
            json_object_set_new(object, name, json_integer((json_int_t)*field));
    }
    if (record->kind == TRACE_STACK)
        json_object_set_new(object, "frames", frames(reader, record));
    json_dumpf(object, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(object);
}

int main(int argc, char **argv)
{
    char error[256] = "usage: dump_trace FILE";
    struct trace_reader *reader =
        argc == 2 ? trace_reader_open(argv[1], error, sizeof error) : NULL;
    if (!reader) {
        fprintf(stderr, "%s\n", error);
        return 2;
    }
    const struct trace_record *record;
    enum trace_step step;
    while ((step = trace_reader_next(reader, &record)) == TRACE_STEP_RECORD)
        if (record->kind < sizeof layouts / sizeof *layouts)
            print(reader, record);
    trace_reader_close(reader);
    return step != TRACE_STEP_END;
}
