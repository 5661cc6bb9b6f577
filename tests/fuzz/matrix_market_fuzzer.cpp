// A Matrix Market text gives an error, or a matrix whose every index is in range.
#include <cstdint>
#include <cstdlib>

#include "workloads/problems/matrix_market.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    try {
        Csr<double> csr = matrix_market::parse({(const char *)bytes, size}, "input").csr;
        if (csr.starts.back() != (int)csr.columns.size() || csr.values.size() != csr.columns.size())
            abort();
        for (int column : csr.columns)
            if (column < 0 || column >= csr.column_count)
                abort();
    } catch (const matrix_market::Error &) {
    }
    return 0;
}
