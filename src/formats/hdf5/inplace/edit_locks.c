#include "formats/hdf5/inplace/edit_locks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

struct error *turn_wait(struct turn *turn, const char *path)
{
    *turn = (struct turn){.lock_path = text_format("%s.slabcorr-lock", path), .descriptor = -1};
    if (!turn->lock_path)
        return error_out_of_memory();
    for (;;) {
        turn->descriptor = open(turn->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
        turn->is_exclusive =
            turn->descriptor >= 0 && fcntl(turn->descriptor, F_OFD_SETLKW, &lock) == 0;
        if (!turn->is_exclusive || is_at_path(turn->descriptor, turn->lock_path))
            return NULL;
        close(turn->descriptor);
    }
}

void turn_end(struct turn *turn)
{
    if (turn->descriptor >= 0) {
        if (lseek(turn->descriptor, 0, SEEK_END) == 0)
            unlink(turn->lock_path);
        close(turn->descriptor);
    }
    free(turn->lock_path);
}

struct error *lock_as_hdf5_writer(int descriptor)
{
    const char *setting = getenv("HDF5_USE_FILE_LOCKING");
    if (setting && (strcmp(setting, "FALSE") == 0 || strcmp(setting, "0") == 0))
        return NULL;
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return NULL;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return error_failed("is it open in another program? (it is locked)");
}
