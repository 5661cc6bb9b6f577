#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "report/symbols/statement.h"

static void finds_a_return_in_the_first_statement(void **state)
{
    (void)state;
    assert_true(statement_returns("    return cudaFree(p);"));
    assert_true(statement_returns("int release() { if (p) return cudaFree(p); return 0; }"));
    assert_false(statement_returns("int release() { cudaFree(p); return 0; }"));
    assert_false(statement_returns("cudaFree(p); // its return value is of no use"));
    assert_false(statement_returns("cudaFree(returned);"));
    assert_false(statement_returns(""));
}

static void tells_a_bare_call_from_one_that_is_used(void **state)
{
    (void)state;
    assert_true(statement_only_calls("start();", "start"));
    assert_true(statement_only_calls("\tsolvers[i]->start();", "start"));
    assert_true(statement_only_calls("if (restart) ns::start<float>(n);", "start"));
    assert_true(statement_only_calls("(void)start();", "start"));
    assert_false(statement_only_calls("TRY(start());", "start"));
    assert_false(statement_only_calls("status = solver.start();", "start"));
    assert_false(statement_only_calls("return start();", "start"));
    assert_false(statement_only_calls("restart();", "start"));
    assert_false(statement_only_calls("start();", ""));
    assert_false(statement_only_calls("start();", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_a_return_in_the_first_statement),
        cmocka_unit_test(tells_a_bare_call_from_one_that_is_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
