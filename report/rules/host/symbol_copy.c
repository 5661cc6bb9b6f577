#include "report/rules/common/misuse.h"

static const char *remedy(const struct call *call)
{
    uint64_t flags = call->record->flags;
    if (call->site->operation == TRACE_OP_FILL || flags & TRACE_CALL_SYMBOL || call->record->rows)
        return "get its device address with cudaGetSymbolAddress, and pass that";
    if (flags & TRACE_CALL_TO_VARIABLE)
        return "use cudaMemcpyToSymbol, or an address from cudaGetSymbolAddress";
    return "use cudaMemcpyFromSymbol, or an address from cudaGetSymbolAddress";
}

static void watch(struct check *check, const struct call *call)
{
    const struct trace_call *record = call->record;
    bool is_unseen =
        (record->flags & (TRACE_CALL_FROM_CUPTI | TRACE_CALL_DRIVER)) == TRACE_CALL_FROM_CUPTI;
    if (is_unseen && call->site->calls == 1 && !call->site->caller.library)
        check_gap(check, "on calls that only CUPTI saw", "it does not report a program's variables",
                  "leave the program unstripped, or link it with `-cudart shared`");
    /* cudaMemcpyToSymbol(table, table, ...) stages the values in the shadow, and works. */
    bool is_staging = record->flags & TRACE_CALL_SYMBOL && call->succeeded;
    if (!record->variable || is_staging)
        return;
    struct finding *finding = misuse_finding(check, call, SEVERITY_ERROR);
    const char *mangled = process_text(check->process, record->variable);
    if (!finding)
        return;
    const char *name = mangled ? symbols_short_name(check->process->symbols, mangled) : "?";
    finding->message =
        report_format(check->report, "%s gets the host address of the device variable %s",
                      call->site->name, name);
    if (call->succeeded)
        finding->detail = "the call used the host's placeholder, which no kernel reads or writes";
    finding->fix = remedy(call);
    finding_text(finding, "variable", name);
}

const struct rule rule_symbol_copy = {
    .id = "symbol-copy",
    .level = "error",
    .summary = "A copy is given the host address of a device variable",
    .fires =
        "A copy or fill gets the address that a `__constant__` or `__device__` variable has in "
        "host code, which is only a placeholder. With cudaMemcpyDefault the call succeeds, "
        "and the device never sees the data.",
    .quiet = "The address comes from cudaGetSymbolAddress, the call is cudaMemcpyToSymbol or "
             "cudaMemcpyFromSymbol, or the variable is `__managed__`.",
    .bad = "__constant__ float weights[16];\n"
           "cudaMemcpy(weights, host, sizeof weights, cudaMemcpyHostToDevice);\n",
    .good = "__constant__ float weights[16];\n"
            "CHECK(cudaMemcpyToSymbol(weights, host, sizeof weights));\n",
    .watches = OPERATION(COPY) | OPERATION(FILL),
    .watch = watch,
};
