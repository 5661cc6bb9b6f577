/* Source lines and PTX places, through the seal. Each test works in a new folder. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/symbols/symbols.h"

static char error[512];

static int enter_new_folder(void **state)
{
    char folder[] = "sources-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return -1;
    *state = symbols_open(".", NULL, error, sizeof error);
    return !*state;
}

static int leave_folder(void **state)
{
    symbols_close(*state);
    return chdir("..");
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void reopen(void **state)
{
    symbols_close(*state);
    *state = symbols_open(".", NULL, error, sizeof error);
    assert_non_null(*state);
}

static void keeps_any_bytes(void **state)
{
    static const char name[] = "caf\xe9.cu";
    static const char *const lines[] = {"// \"\\ \xc3\xa9", "", "// caf\xe9", "\1ab", "last"};
    write_file(name, "\xef\xbb\xbf// \"\\ \xc3\xa9\r\n\n// caf\xe9\n\1ab\nlast");
    for (int pass = 0; pass < 2; pass++) {
        for (unsigned i = 0; i < 5; i++)
            assert_string_equal(symbols_source_line(*state, name, i + 1, 0), lines[i]);
        assert_null(symbols_source_line(*state, name, 0, 0));
        assert_null(symbols_source_line(*state, name, 6, 0));
        assert_true(symbols_seal(*state, error, sizeof error));
        unlink(name);
        reopen(state);
    }
}

static void refuses_what_is_not_the_built_source(void **state)
{
    write_file("edited.cu", "new\n");
    assert_null(symbols_source_line(*state, "edited.cu", 1, 1));
    assert_int_equal(mkfifo("pipe.cu", 0600), 0);
    assert_null(symbols_source_line(*state, "pipe.cu", 1, 0));
    assert_null(symbols_source_line(*state, "missing.cu", 1, 0));
    assert_true(symbols_seal(*state, error, sizeof error));
    assert_int_equal(access("seal.json", F_OK), -1);
    assert_string_equal(symbols_source_line(*state, "edited.cu", 1, UINT64_MAX), "new");
}

static void keeps_the_lines_of_each_build_apart(void **state)
{
    const uint64_t first_build = UINT64_MAX - 1;
    write_file("a.cu", "old\n");
    assert_string_equal(symbols_source_line(*state, "a.cu", 1, first_build), "old");
    assert_true(symbols_seal(*state, error, sizeof error));
    write_file("a.cu", "new\n");
    reopen(state);
    assert_string_equal(symbols_source_line(*state, "a.cu", 1, first_build + 1), "new");
    assert_string_equal(symbols_source_line(*state, "a.cu", 1, first_build), "old");
}

static void remembers_a_toolkit_in_an_unusual_place(void **state)
{
    assert_int_equal(mkdir("kit", 0700) | mkdir("kit/include", 0700), 0);
    write_file("kit/include/cuda_runtime_api.h", "");
    const struct symbols_place places[] = {{"kit/include/cuda_pipeline.h", 7, "_Z6commitv"},
                                           {NULL, 0, NULL},
                                           {"/p/x/../a.cu", 21, NULL}};
    for (int pass = 0; pass < 2; pass++) {
        struct location_list list = symbols_ptx_location(*state, "_Z4copyILi4EEvPf", places, 3);
        assert_int_equal(list.count, 2);
        assert_int_equal(list.items[0].origin, ORIGIN_GLUE);
        assert_string_equal(list.items[0].function, "commit");
        assert_int_equal(list.items[1].origin, ORIGIN_OWN);
        assert_string_equal(list.items[1].file, "/p/a.cu");
        assert_string_equal(list.items[1].function, "copy<4>");
        assert_true(symbols_seal(*state, error, sizeof error));
        unlink("kit/include/cuda_runtime_api.h");
        reopen(state);
    }
}

static void a_failed_write_keeps_the_old_seal(void **state)
{
    write_file("a.cu", "one\ntwo\n");
    symbols_source_line(*state, "a.cu", 1, 0);
    assert_true(symbols_seal(*state, error, sizeof error));
    symbols_source_line(*state, "a.cu", 2, 0);

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, usual.rlim_max});
    bool sealed = symbols_seal(*state, error, sizeof error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(sealed);
    assert_string_equal(error, "cannot write ./seal.json: File too large");

    unlink("a.cu");
    reopen(state);
    assert_string_equal(symbols_source_line(*state, "a.cu", 1, 0), "one");
    assert_null(symbols_source_line(*state, "a.cu", 2, 0));
}

int main(void)
{
#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, leave_folder)
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(keeps_any_bytes),
        IN_NEW_FOLDER(refuses_what_is_not_the_built_source),
        IN_NEW_FOLDER(keeps_the_lines_of_each_build_apart),
        IN_NEW_FOLDER(remembers_a_toolkit_in_an_unusual_place),
        IN_NEW_FOLDER(a_failed_write_keeps_the_old_seal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
