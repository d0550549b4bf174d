#include "formats/hdf5/input/file_use.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

/* The library cannot be asked, since it refuses a marked file. Earlier versions of the superblock
 * have a place for marks too, but it is not kept up. */
enum { VERSION_AT = 8, MARKS_AT = 11, FIRST_VERSION_WITH_MARKS = 3 };
enum { MARK_WRITE = 1, MARK_SWMR_WRITE = 4 };
enum { LEAST_USER_BLOCK = 512 };

enum file_use file_use_marked(int descriptor)
{
    static const char signature[VERSION_AT] = {'\211', 'H', 'D', 'F', '\r', '\n', '\032', '\n'};
    uint8_t head[MARKS_AT + 1];
    for (uint64_t at = 0; file_read_at(descriptor, head, sizeof head, at) == sizeof head;
         at = at ? 2 * at : LEAST_USER_BLOCK) {
        if (memcmp(head, signature, sizeof signature) != 0)
            continue;
        int marks = head[VERSION_AT] >= FIRST_VERSION_WITH_MARKS ? head[MARKS_AT] : 0;
        if (marks & MARK_SWMR_WRITE)
            return FILE_GROWING;
        return marks & MARK_WRITE ? FILE_BEING_WRITTEN : FILE_AT_REST;
    }
    return FILE_AT_REST;
}

enum file_use file_use_of(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return FILE_AT_REST;
    enum file_use use = file_use_marked(descriptor);
    if (use == FILE_AT_REST && flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        use = FILE_BEING_WRITTEN;
    close(descriptor);
    return use;
}
