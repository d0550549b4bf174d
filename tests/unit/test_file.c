#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "support/command.h"

static const char *kept(char *path)
{
    expect(path, "there is no path");
    const char *copy = test_text("%s", path);
    free(path);
    return copy;
}

static void paths_split_and_join(void **state)
{
    (void)state;
    assert_string_equal(path_base_name("a/b/c.h5"), "c.h5");
    assert_string_equal(path_base_name("c.h5"), "c.h5");
    assert_string_equal(kept(path_folder("a/b/c.h5")), "a/b");
    assert_string_equal(kept(path_folder("/c.h5")), "/");
    assert_string_equal(kept(path_folder("c.h5")), ".");
    assert_string_equal(kept(path_join("a", "././/b")), "a/b");
    assert_string_equal(kept(path_join("a", "../b")), "a/../b");
    assert_string_equal(kept(path_join("a", "/b")), "/b");
    assert_string_equal(kept(path_join("/", "b")), "/b");
    assert_string_equal(kept(path_join(".", "./none")), "./none");
    assert_string_equal(kept(path_absolute("./b")), test_text("%s/b", kept(realpath(".", NULL))));
}

static void a_file_is_known_under_any_name(void **state)
{
    (void)state;
    write_text_file("a", "same");
    write_text_file("b", "same");
    expect(mkdir("folder", 0777) == 0 && link("a", "hard") == 0 && symlink("a", "soft") == 0,
           "cannot make the links");
    assert_true(same_file("a", "hard"));
    assert_true(same_file("soft", "folder/../a"));
    assert_false(same_file("a", "b"));
    assert_false(same_file("new", "new"));
    assert_true(same_place("new", "folder/../new"));
    assert_true(same_place("soft", "hard"));
    assert_false(same_place("new", "folder/new"));
    assert_false(same_place("new", "newer"));
}

static void a_place_is_writable_if_a_file_can_be_there(void **state)
{
    (void)state;
    write_text_file("a", "");
    assert_true(file_is_writable("a"));
    assert_true(file_is_writable("new"));
    assert_false(file_exists("new"));
    expect(!file_is_writable(".") && errno == EISDIR, "a folder");
    expect(!file_is_writable("absent/new") && errno == ENOENT, "in a missing folder");
    expect(!file_is_writable("a/new") && errno == ENOTDIR, "under a file");
}

static void a_read_is_short_only_at_the_end(void **state)
{
    (void)state;
    int descriptor = open("a", O_RDWR | O_CREAT, 0666);
    expect(descriptor >= 0, "cannot create a file");
    char bytes[8] = "xxxxxxx";
    assert_true(file_write_at(descriptor, "abc", 3, 5));
    assert_int_equal(file_read_at(descriptor, bytes, sizeof bytes, 4), 4);
    assert_memory_equal(bytes, "\0abcx", 5);
    assert_int_equal(file_read_at(descriptor, bytes, sizeof bytes, 100), 0);
    close(descriptor);
    assert_int_equal(file_read_at(-1, bytes, 1, 0), -1);
    assert_false(file_write_at(-1, bytes, 1, 0));
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(paths_split_and_join),
    cmocka_unit_test(a_file_is_known_under_any_name),
    cmocka_unit_test(a_place_is_writable_if_a_file_can_be_there),
    cmocka_unit_test(a_read_is_short_only_at_the_end),
};
SUITE(file, tests, false);
