#include "report/rules/common/defect_findings.h"
#include "trace/kernel_defects.h"

static const struct {
    uint64_t kind;
    const char *message; /* NULL: the engine's own words */
    const char *fix;
} wordings[] = {
    {TRACE_DEFECT_ASSERTION, NULL,
     "correct the data or the launch that breaks the assertion; every later call fails after it"},
    {TRACE_DEFECT_TRAP, NULL, "find what leads the thread here; every later call fails after it"},
    {TRACE_DEFECT_ILLEGAL_OPERATION, NULL,
     "correct the pointer or the recursion; every later call fails after it"},
    {TRACE_DEFECT_NO_PROGRESS, "the kernel can make no progress",
     "see that something ends this loop or wait. A thread cannot count on a block that is not yet "
     "running, and a flag that it polls must be volatile or atomic"},
};

static void judge(struct check *check)
{
    for (size_t i = 0; i < COUNT_OF(wordings); i++) {
        FOR_EACH_DEFECT (defect, check, wordings[i].kind) {
            struct finding *finding =
                finding_of_defect(check, defect, SEVERITY_ERROR, "other threads wait");
            if (!finding)
                continue;
            const char *cause = defect->text ? defect->text : "the kernel faulted";
            const char *thread = defect_thread(check->report, defect, &defect->record.at);
            finding->message = wordings[i].message ? wordings[i].message : cause;
            finding->detail = wordings[i].message
                                  ? report_format(check->report, "%s; %s is here", cause, thread)
                                  : report_format(check->report, "in %s", thread);
            finding->fix = wordings[i].fix;
        }
    }
}

const struct rule rule_kernel_fault = {
    .id = "kernel-fault",
    .level = "error",
    .summary = "A kernel fails an assertion, traps, or can make no progress",
    .fires = "A thread fails an `assert`, calls `__trap()`, overflows its stack, frees or calls a "
             "bad pointer; or every thread that is left waits or loops for ever. The calls that "
             "fail afterwards, and what the program then leaks, get no findings of their own.",
    .quiet = "The kernel waits for the host, through pinned or managed memory. The CPU device "
             "cannot run that, and lists it as not checked.",
    .bad = "if (threadIdx.x == 0)\n"
           "    while (atomicAdd(&ready[blockIdx.x + 1], 0) == 0) {}\n"
           "atomicExch(&ready[blockIdx.x], 1);\n",
    .good = "cooperative_groups::this_grid().sync();\n",
    .needs = EVIDENCE_CPU_DEVICE,
    .judge = judge,
};
