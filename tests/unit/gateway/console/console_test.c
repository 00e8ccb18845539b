#include "gateway/console/console.h"

#include "tests/unit/check.h"

TEST(the_root_is_the_whole_page)
{
    struct console_file file;
    assert_true(console_find(S("/"), &file));
    assert_true(slice_equals(file.media_type, S("text/html; charset=utf-8")));
    assert_true(slice_starts_with(file.bytes, S("<!doctype html>")));
    assert_true(slice_ends_with(file.bytes, S("</html>\n")));
}

TEST(a_file_has_the_type_of_its_extension)
{
    struct console_file file;
    assert_true(console_find(S("/icon.svg"), &file));
    assert_true(slice_equals(file.media_type, S("image/svg+xml")));
    assert_true(slice_starts_with(file.bytes, S("<svg")));
}

TEST(only_exact_paths_are_found)
{
    static const char *const paths[] = {
        "", "//", "icon.svg", "/icon.svg/", "/Icon.svg", "/../console.c", "/package.json",
    };
    struct console_file file;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_false(console_find(slice_of(paths[i]), &file));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_root_is_the_whole_page),
        cmocka_unit_test(a_file_has_the_type_of_its_extension),
        cmocka_unit_test(only_exact_paths_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
