/* A trace, through the reader, every rule and every output. It works in the current folder. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/cli/commands.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    FILE *file = fopen("input.wct", "w");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
    unlink("seal.json");
    report_command((char *[]){"--all", "--html=out.html", "--sarif=out.sarif", "input.wct", NULL});
    return 0;
}
