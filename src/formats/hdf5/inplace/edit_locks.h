/* What keeps others away while an existing HDF5 file is changed. */
#ifndef SLABCORR_FORMATS_HDF5_INPLACE_EDIT_LOCKS_H
#define SLABCORR_FORMATS_HDF5_INPLACE_EDIT_LOCKS_H

#include "base/error.h"

/* Where nothing can be waited on, it is tried for five seconds. */
enum { LOCK_ATTEMPTS = 50, LOCK_PAUSE_MICROSECONDS = 100000 };

/* HDF5 cannot share a file between writers, and clusters often switch its locks off, so runs take
 * turns at a file of their own. */
struct turn {
    char *lock_path;
    int descriptor;    /* -1 if that file cannot be made */
    bool is_exclusive; /* not so on a file system without locks */
};

/* End the turn after an error too. */
struct error *turn_wait(struct turn *turn, const char *path);
void turn_end(struct turn *turn);

/* Takes the lock that HDF5 takes to write, until the descriptor is closed. */
struct error *lock_as_hdf5_writer(int descriptor);

#endif
