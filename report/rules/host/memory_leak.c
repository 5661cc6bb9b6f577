#include "report/rules/common/leaks.h"

static void judge(struct check *check)
{
    leaks_collect(check, OBJECT_MEMORY);
}

static void describe(struct report *report, struct finding *finding)
{
    const struct leak_tally *tally = finding->tally;
    const char *kind = memory_name(tally->memory);
    const char *free_call = leaks_api(finding, memory_free_call(tally->memory, false),
                                      memory_free_call(tally->memory, true));
    leaks_describe(report, finding, "allocation",
                   report_format(report, "free it with %s", free_call));
    finding_text(finding, "memory", kind);
    finding->message = report_format(report, "%s memory is never freed", kind);
    if (tally->bytes) {
        finding_number(finding, "bytes", tally->bytes);
        finding->message =
            report_format(report, "%s of %s", figure_bytes(tally->bytes).text, finding->message);
    }
}

const struct rule rule_memory_leak = {
    .id = "memory-leak",
    .level = LEAK_LEVEL,
    .summary = "Device, pinned or managed memory is never freed",
    .fires = "An allocation is still live after all destructors. The finding says whether the "
             "number from that site kept growing.",
    .quiet = "Any thread, exit handler or static destructor frees it.",
    .thresholds = leak_thresholds,
    .bad = "for (int step = 0; step < steps; step++) {\n"
           "    CHECK(cudaMalloc(&scratch, bytes));\n"
           "    advance(scratch);\n"
           "}\n",
    .good = "CHECK(cudaMalloc(&scratch, bytes));\n"
            "for (int step = 0; step < steps; step++)\n"
            "    advance(scratch);\n"
            "CHECK(cudaFree(scratch));\n",
    .needs = LEAK_NEEDS,
    .supersedes = RULE_IDS("unused-allocation"),
    .judge = judge,
    .describe = describe,
    .tally_size = sizeof(struct leak_tally),
};
