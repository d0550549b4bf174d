/* The input is a byte of flags and the sizes of a page and a strip, and then a TIFF's directories.
 */
#include "formats/tiff/twin_directory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"

enum { FILE_BYTES = 1 << 16, MOST_PAGES = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int descriptor = -1;
    descriptor = descriptor < 0 ? memfd_create("input", 0) : descriptor;
    struct fuzz_input input = {data, size};
    uint64_t flags = take_number(&input, 1);
    struct twin_directory twin = {descriptor, flags & 1, flags & 2, FILE_BYTES};
    twin.page_bytes = take_number(&input, 2) + 1;
    twin.strip_bytes = take_number(&input, 2) + 1;
    require(ftruncate(descriptor, 0) == 0 && file_write_at(descriptor, input.data, input.size, 0));
    twin_directory_learn(&twin, 0);
    for (int page = 0; page < MOST_PAGES; page++) {
        uint64_t address = twin_directory_follow(&twin);
        if (!address)
            break;
        require(address <= FILE_BYTES - twin.page_bytes);
    }
    return INPUT_TAKEN;
}
