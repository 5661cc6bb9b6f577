// Reads a sparse matrix from a Matrix Market file. Plain C++17: it needs no CUDA.
//
// Takes the coordinate and array formats; real, integer and pattern values; general, symmetric and
// skew-symmetric storage. Entries that are given twice are added. Anything else throws an Error
// that names the line or the entry.
#pragma once

#include "csr.h"
#include "matrix_market_scanner.h"

#include <cerrno>
#include <cstring>
#include <memory>

namespace matrix_market
{

constexpr long long MOST_ROWS = 1 << 24;    // and columns
constexpr long long MOST_ENTRIES = 1 << 28; // as listed, before a symmetric matrix is mirrored
constexpr size_t MOST_BYTES = size_t{8} << 30;

struct Matrix {
    Csr<double> csr;
    bool is_pattern; // the file gives no values, and each is 1
};

enum Symmetry {
    GENERAL,
    SYMMETRIC,
    SKEW_SYMMETRIC
};

struct Header {
    bool is_array, is_pattern;
    Symmetry symmetry;
    int rows, columns;
    long long entries;

    // An array lists each column from this row down.
    int first_row(int column) const
    {
        return symmetry == GENERAL ? 0 : column + (symmetry == SKEW_SYMMETRIC);
    }
};

inline Header parse_header(Scanner &in)
{
    if (!in.next_line())
        in.fail("the file is empty");
    Header header{};
    in.choice("the first word", {"%%MatrixMarket", "%MatrixMarket"});
    in.choice("the object", {"matrix"});
    header.is_array = in.choice("the format", {"coordinate", "array"}) == 1;
    header.is_pattern = in.choice("the field", {"pattern", "real", "double", "integer"}) == 0;
    header.symmetry =
        Symmetry(in.choice("the symmetry", {"general", "symmetric", "skew-symmetric"}));
    in.end_line();
    if (header.is_array && header.is_pattern)
        in.fail("an array cannot be a pattern");

    if (!in.next_data_line())
        in.fail("the file ends before the matrix's size");
    long long rows = header.rows = in.whole_number("the number of rows", 1, MOST_ROWS);
    header.columns = in.whole_number("the number of columns", 1, MOST_ROWS);
    if (header.symmetry != GENERAL && header.rows != header.columns)
        in.fail("a symmetric or skew-symmetric matrix must be square");
    if (!header.is_array)
        header.entries = in.whole_number("the number of entries", 0, MOST_ENTRIES);
    else if (header.symmetry == GENERAL)
        header.entries = rows * header.columns;
    else
        header.entries = rows * (header.symmetry == SYMMETRIC ? rows + 1 : rows - 1) / 2;
    if (header.entries > MOST_ENTRIES)
        in.fail("the array has more than " + std::to_string(MOST_ENTRIES) + " entries");
    in.end_line();
    return header;
}

struct Entry {
    int row, column;
    double value;

    bool operator<(const Entry &other) const
    {
        return row != other.row ? row < other.row : column < other.column;
    }
};

// Memory grows with the entries that are there, not with the number that the header claims.
inline std::vector<Entry> parse_entries(Scanner &in, const Header &header)
{
    const std::string promised =
        "the " + std::to_string(header.entries) + " entries that it announces";
    std::vector<Entry> entries;
    Entry entry{header.first_row(0) - 1, 0, 1};
    for (long long count = 0; count < header.entries; count++) {
        if (!in.next_data_line())
            in.fail("the file ends after " + std::to_string(count) + " of " + promised);
        if (!header.is_array) {
            entry.row = in.whole_number("the row", 1, header.rows) - 1;
            entry.column = in.whole_number("the column", 1, header.columns) - 1;
        } else if (++entry.row == header.rows) {
            entry.row = header.first_row(++entry.column);
        }
        if (!header.is_pattern)
            entry.value = in.real_number();
        in.end_line();
        if (header.symmetry == SKEW_SYMMETRIC && entry.row == entry.column && entry.value != 0)
            in.fail("a skew-symmetric matrix has nothing on its diagonal");
        if (entry.value != 0)
            entries.push_back(entry);
    }
    if (in.next_data_line())
        in.fail("the file goes on after " + promised);
    return entries;
}

// An entry may be listed in either triangle. If it is in both, mirroring would silently double it.
// `entries` is sorted, and stays so.
inline void mirror(std::vector<Entry> &entries, const Header &header, const std::string &name)
{
    const size_t listed = entries.size();
    for (size_t i = 0; i < listed; i++) {
        auto [row, column, value] = entries[i];
        if (row == column)
            continue;
        Entry opposite{column, row, header.symmetry == SKEW_SYMMETRIC ? -value : value};
        if (!header.is_pattern &&
            std::binary_search(entries.begin(), entries.begin() + listed, opposite))
            throw Error(name + ": both (" + std::to_string(row + 1) + ", " +
                        std::to_string(column + 1) +
                        ") and its mirror image are listed; if the file holds the whole matrix, "
                        "call it general");
        entries.push_back(opposite);
    }
    std::stable_sort(entries.begin(), entries.end());
}

inline Csr<double> compress(const std::vector<Entry> &entries, const Header &header)
{
    Csr<double> csr;
    csr.column_count = header.columns;
    auto entry = entries.begin();
    for (int row = 0; row < header.rows; row++) {
        for (int last = -1; entry != entries.end() && entry->row == row; last = entry++->column)
            if (entry->column != last)
                csr.add(entry->column, entry->value);
            else if (!header.is_pattern)
                csr.values.back() += entry->value;
        csr.end_row();
    }
    return csr;
}

// `name` is for messages.
inline Matrix parse(std::string_view text, const std::string &name)
{
    if (text.substr(0, 2) == "\x1f\x8b")
        throw Error(name + ": the file is compressed; unpack it first");
    if (text.substr(0, 2) == "\xff\xfe" || text.substr(0, 2) == "\xfe\xff")
        throw Error(name + ": the file is UTF-16; save it as ASCII or UTF-8");
    if (text.substr(0, 3) == "\xef\xbb\xbf")
        text.remove_prefix(3);
    Scanner in(text, name);
    Header header = parse_header(in);
    std::vector<Entry> entries = parse_entries(in, header);
    std::stable_sort(entries.begin(), entries.end());
    if (header.symmetry != GENERAL)
        mirror(entries, header, name);
    return {compress(entries, header), header.is_pattern};
}

inline Matrix read(const std::string &path)
{
    std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(std::fopen(path.c_str(), "rb"),
                                                          std::fclose);
    std::string text;
    char piece[1 << 16];
    while (size_t size = file ? std::fread(piece, 1, sizeof piece, file.get()) : 0) {
        if (text.size() + size > MOST_BYTES)
            throw Error(path + ": the file is larger than " + std::to_string(MOST_BYTES >> 30) +
                        " GiB");
        text.append(piece, size);
    }
    if (!file || std::ferror(file.get()))
        throw Error(path + ": " + std::strerror(errno));
    return parse(text, path);
}

} // namespace matrix_market
