// A sparse matrix in compressed sparse row form. Plain C++: it needs no CUDA.
#pragma once

#include <vector>

template <typename T> struct Csr {
    int column_count = 0;
    std::vector<int> starts{0}; // row r's entries are starts[r] to starts[r + 1]
    std::vector<int> columns;   // rising within a row
    std::vector<T> values;

    int row_count() const
    {
        return static_cast<int>(starts.size()) - 1;
    }

    int row_length(int row) const
    {
        return starts[row + 1] - starts[row];
    }

    void add(int column, T value)
    {
        columns.push_back(column);
        values.push_back(value);
    }

    void end_row()
    {
        starts.push_back(static_cast<int>(columns.size()));
    }
};
