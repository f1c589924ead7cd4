/* Stands in for libFuzzer in the ordinary tests: runs a target on each file that is named. */
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, >, 1);
    for (int i = 1; i < argc; i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *data = NULL;
        size_t size;

        g_printerr("%s\n", argv[i]);
        g_file_get_contents(argv[i], &data, &size, &error);
        g_assert_no_error(error);
        LLVMFuzzerTestOneInput((const uint8_t *)data, size);
    }
    return 0;
}
