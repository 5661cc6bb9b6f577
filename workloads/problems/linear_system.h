// The system A x = b that conjugate-gradient solves, and the check of a solution. Plain C++.
#pragma once

#include "matrix_market.h"

struct LinearSystem {
    Csr<double> a;
    std::vector<double> inverse_diagonal, b;
};

// The five-point stencil on a side x side grid.
inline Csr<double> poisson_matrix(int side)
{
    Csr<double> a;
    a.column_count = side * side;
    for (int i = 0; i < side * side; i++) {
        if (i >= side)
            a.add(i - side, -1);
        if (i % side > 0)
            a.add(i - 1, -1);
        a.add(i, 4);
        if (i % side < side - 1)
            a.add(i + 1, -1);
        if (i + side < side * side)
            a.add(i + side, -1);
        a.end_row();
    }
    return a;
}

inline double element(const Csr<double> &a, int row, int column)
{
    auto first = a.columns.begin() + a.starts[row], end = first + a.row_length(row);
    auto found = std::lower_bound(first, end, column);
    return found != end && *found == column ? a.values[found - a.columns.begin()] : 0;
}

// A pattern is a graph. Its Laplacian plus the identity is positive definite, as its ones are not.
inline Csr<double> shifted_laplacian(const Csr<double> &graph)
{
    Csr<double> a;
    a.column_count = graph.column_count;
    for (int row = 0; row < graph.row_count(); row++) {
        int i = graph.starts[row], end = graph.starts[row + 1];
        for (; i < end && graph.columns[i] < row; i++)
            a.add(graph.columns[i], -1);
        bool has_loop = i < end && graph.columns[i] == row;
        a.add(row, 1 + graph.row_length(row) - has_loop);
        for (i += has_loop; i < end; i++)
            a.add(graph.columns[i], -1);
        a.end_row();
    }
    return a;
}

// Refuses what is plainly not symmetric and positive definite.
inline Csr<double> matrix_from_file(const std::string &path)
{
    auto refuse = [&](const char *format, auto... values) {
        char why[200];
        std::snprintf(why, sizeof why, format, values...);
        throw std::runtime_error(
            path + ": the matrix must be symmetric and positive definite, but " + why);
    };
    auto [a, is_pattern] = matrix_market::read(path);
    if (a.row_count() != a.column_count)
        refuse("it is %d x %d", a.row_count(), a.column_count);
    if (is_pattern) {
        std::puts("the file has no values; solving with its graph's Laplacian plus the identity");
        a = shifted_laplacian(a);
    }
    for (int row = 0; row < a.row_count(); row++) {
        if (double diagonal = element(a, row, row); diagonal <= 0)
            refuse("(%d, %d) is %g", row + 1, row + 1, diagonal);
        for (int i = a.starts[row]; i < a.starts[row + 1]; i++) {
            int column = a.columns[i];
            double value = a.values[i], opposite = element(a, column, row);
            if (!(std::fabs(value - opposite) <= 1e-12 * std::fabs(value)))
                refuse("(%d, %d) is %.15g and (%d, %d) is %.15g", row + 1, column + 1, value,
                       column + 1, row + 1, opposite);
        }
    }
    return std::move(a);
}

inline double row_times(const Csr<double> &a, int row, const std::vector<double> &x)
{
    double sum = 0;
    for (int i = a.starts[row]; i < a.starts[row + 1]; i++)
        sum += a.values[i] * x[a.columns[i]];
    return sum;
}

// b is chosen so that the solution is 1, 2, ... 7, 1, 2, ...
inline LinearSystem system_with(Csr<double> a)
{
    const int n = a.row_count();
    std::vector<double> solution(n), inverse_diagonal(n), b(n);
    for (int i = 0; i < n; i++)
        solution[i] = 1 + i % 7;
    for (int i = 0; i < n; i++) {
        inverse_diagonal[i] = 1 / element(a, i, i);
        b[i] = row_times(a, i, solution);
    }
    return {std::move(a), std::move(inverse_diagonal), std::move(b)};
}

// The size of b - A x relative to b's, with each row weighed as the solver weighs it.
inline double relative_residual(const LinearSystem &system, const std::vector<double> &x)
{
    double residual = 0, whole = 0;
    for (int i = 0; i < system.a.row_count(); i++) {
        double r = system.b[i] - row_times(system.a, i, x);
        residual += r * (r * system.inverse_diagonal[i]);
        whole += system.b[i] * (system.b[i] * system.inverse_diagonal[i]);
    }
    return std::sqrt(residual / whole);
}
