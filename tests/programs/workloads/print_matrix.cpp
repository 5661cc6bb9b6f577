// Prints a Matrix Market file as dense rows.
#include "../../../workloads/problems/matrix_market.h"

int main(int, char **argv)
{
    try {
        const Csr<double> a = matrix_market::read(argv[1]).csr;
        for (int row = 0; row < a.row_count(); row++) {
            int i = a.starts[row];
            for (int column = 0; column < a.column_count; column++) {
                bool listed = i < a.starts[row + 1] && a.columns[i] == column;
                std::printf("%s%g", column ? " " : "", listed ? a.values[i++] : 0);
            }
            std::puts("");
        }
    } catch (const matrix_market::Error &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
