/* The input is a name in the working folder, whose files decide where it splits. */
#include "io/locator.h"

#include "base/text.h"
#include "fuzz.h"

static void require_nothing_lost(const char *name, const struct locator *locator)
{
    require(starts_with(name, locator->file));
    const char *rest = name + strlen(locator->file);
    if (!locator->path) {
        require(!*rest);
        return;
    }
    require(rest[0] == ':' && locator->path[0] == '/');
    require(strcmp(rest + 1 + (rest[1] == '/'), locator->path + 1) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = take_text(&(struct fuzz_input){data, size});
    bool leaves_folder = name[0] == '/' || strstr(name, "..");
    if (!leaves_folder) {
        struct locator locator;
        require_success(locator_parse(name, &locator));
        require_nothing_lost(name, &locator);
        locator_release(&locator);
    }
    free(name);
    return leaves_folder ? INPUT_PASSED_OVER : INPUT_TAKEN;
}
