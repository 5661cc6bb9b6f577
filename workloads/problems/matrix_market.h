// Reads a sparse matrix from a Matrix Market file. Plain C++17: it needs no CUDA.
//
// Takes the coordinate and array formats; real, integer and pattern values; general, symmetric and
// skew-symmetric storage. Entries that are given twice are added. Anything else throws an Error
// that names the line.
#pragma once

#include "csr.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace matrix_market
{

constexpr long long MOST_ROWS = 1 << 24;    // and columns
constexpr long long MOST_ENTRIES = 1 << 28; // as listed, before a symmetric matrix is mirrored
constexpr size_t MOST_BYTES = size_t{8} << 30;

struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Matrix {
    Csr<double> csr;
    bool is_pattern; // the file gives no values, and each is 1
};

// Hands out a text's lines and their words, and knows where it is.
class Scanner
{
  public:
    Scanner(std::string_view text, std::string name) : rest(text), name(std::move(name))
    {
    }

    [[noreturn]] void fail(const std::string &message) const
    {
        throw Error(name + ":" + std::to_string(std::max<size_t>(number, 1)) + ": " + message);
    }

    // Skips blank lines.
    bool next_line()
    {
        while (!rest.empty()) {
            line = rest.substr(0, rest.find_first_of("\r\n"));
            rest.remove_prefix(line.size());
            rest.remove_prefix(rest.substr(0, 2) == "\r\n" ? 2 : !rest.empty());
            number++;
            skip_blanks();
            if (!line.empty())
                return true;
        }
        return false;
    }

    bool next_data_line()
    {
        while (next_line())
            if (line[0] != '%')
                return true;
        return false;
    }

    std::string_view word(const char *what)
    {
        if (line.empty())
            fail(std::string("the line ends before ") + what);
        std::string_view word = line.substr(0, line.find_first_of(BLANKS));
        line.remove_prefix(word.size());
        skip_blanks();
        return word;
    }

    // The position of the next word among `choices`, in either case.
    int choice(const char *what, std::initializer_list<std::string_view> choices)
    {
        std::string_view found = word(what);
        std::string listed;
        for (const std::string_view &choice : choices) {
            if (std::equal(found.begin(), found.end(), choice.begin(), choice.end(), same_letter))
                return static_cast<int>(&choice - choices.begin());
            listed += (listed.empty() ? "" : " or ") + std::string(choice);
        }
        fail(what + (" must be " + listed) + ", not " + quoted(found));
    }

    int whole_number(const char *what, long long least, long long most)
    {
        std::string_view found = word(what);
        long long value;
        if (!convert(found, value) || value < least || value > most)
            fail(what + (" must be a whole number from " + std::to_string(least)) + " to " +
                 std::to_string(most) + ", not " + quoted(found));
        return static_cast<int>(value);
    }

    double real_number()
    {
        std::string_view found = word("the value");
        std::string spelled(found);
        for (char &letter : spelled) // Fortran writes 1.5D+03
            letter = same_letter(letter, 'd') ? 'e' : letter;
        double value;
        if (!convert(spelled, value) || !std::isfinite(value))
            fail("the value must be a number such as -1.5e3 that fits a double, not " +
                 quoted(found));
        return value;
    }

    void end_line()
    {
        if (!line.empty() && line[0] != '%')
            fail("unexpected " + quoted(line) + " at the end of the line");
    }

  private:
    static constexpr const char *BLANKS = " \t";
    std::string_view rest, line;
    std::string name;
    size_t number = 0;

    void skip_blanks()
    {
        line.remove_prefix(std::min(line.find_first_not_of(BLANKS), line.size()));
    }

    static bool same_letter(unsigned char a, unsigned char b)
    {
        return std::tolower(a) == std::tolower(b);
    }

    template <typename Number> static bool convert(std::string_view word, Number &value)
    {
        if (word.size() > 1 && word[0] == '+' && word[1] != '-')
            word.remove_prefix(1);
        auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
        return error == std::errc() && end == word.data() + word.size();
    }

    static std::string quoted(std::string_view text)
    {
        constexpr size_t MOST_SHOWN = 40;
        std::string shown = "'";
        for (unsigned char byte : text.substr(0, MOST_SHOWN)) {
            char spelled[5];
            std::snprintf(spelled, sizeof spelled, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x",
                          byte);
            shown += spelled;
        }
        return shown + (text.size() > MOST_SHOWN ? "...'" : "'");
    }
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

// Either triangle may be the listed one. With both, mirroring would silently double the values.
inline void mirror(std::vector<Entry> &entries, const Header &header, const std::string &name)
{
    const Entry *above = nullptr, *below = nullptr;
    for (const Entry &entry : entries)
        if (entry.row != entry.column)
            (entry.row < entry.column ? above : below) = &entry;
    if (above && below && !header.is_pattern) {
        auto place = [](const Entry *entry) {
            return "(" + std::to_string(entry->row + 1) + ", " + std::to_string(entry->column + 1) +
                   ")";
        };
        throw Error(name + ": a symmetric file lists one triangle, but this has " + place(above) +
                    " and " + place(below) + "; if it lists the whole matrix, call it general");
    }
    double sign = header.symmetry == SKEW_SYMMETRIC ? -1 : 1;
    for (size_t i = 0, listed = entries.size(); i < listed; i++)
        if (Entry entry = entries[i]; entry.row != entry.column)
            entries.push_back({entry.column, entry.row, sign * entry.value});
}

inline Csr<double> compress(std::vector<Entry> entries, const Header &header)
{
    std::stable_sort(entries.begin(), entries.end(), [](const Entry &a, const Entry &b) {
        return a.row != b.row ? a.row < b.row : a.column < b.column;
    });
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
    if (header.symmetry != GENERAL)
        mirror(entries, header, name);
    return {compress(std::move(entries), header), header.is_pattern};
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
