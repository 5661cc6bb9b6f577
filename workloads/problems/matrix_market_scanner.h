// The lines, words and numbers of a Matrix Market file.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

namespace matrix_market
{

struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Knows which line it is on, for the messages.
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

} // namespace matrix_market
