/* The input is both the start of an HDF5 file and every file about control groups. The working
 * folder has links to descriptor 9 in the places of those. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/control_group.h"
#include "base/file.h"
#include "formats/hdf5/input/file_use.h"
#include "fuzz.h"

enum { DESCRIPTOR = 9 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool is_open;
    if (memmem(data, size, "..", 2))
        return INPUT_PASSED_OVER;
    if (!is_open)
        is_open = dup2(memfd_create("input", 0), DESCRIPTOR) == DESCRIPTOR;
    require(is_open && ftruncate(DESCRIPTOR, 0) == 0 && file_write_at(DESCRIPTOR, data, size, 0));
    require(file_use_marked(DESCRIPTOR) == FILE_AT_REST || memmem(data, size, "HDF", 3));
    control_group_root = ".";
    require(control_group_processors() > 0);
    require(control_group_memory() == SIZE_MAX || (size > 0 && memchr(data, ':', size)));
    return INPUT_TAKEN;
}
