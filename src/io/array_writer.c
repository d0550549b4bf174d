#include "io/array_writer.h"

#include "io/source.h"

struct error *array_write(const char *file, enum pixel_type type, int rank, const size_t *extents,
                          const void *pixels)
{
    hsize_t whole[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        whole[axis] = extents[axis];
        chunk[axis] = axis ? extents[axis] : 1;
    }
    library_lock();
    hid_t space = H5Screate_simple(rank, whole, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, rank, chunk);
    hid_t number = native_type(type);
    hid_t id = H5Fcreate(file, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    hid_t dataset =
        id < 0 ? id : H5Dcreate2(id, "images", number, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    struct error *error = NULL;
    if (dataset < 0 || H5Dwrite(dataset, number, H5S_ALL, H5S_ALL, H5P_DEFAULT, pixels) < 0 ||
        H5Fflush(id, H5F_SCOPE_LOCAL) < 0)
        error = error_failed("cannot write %s: %s", file, library_reason().text);
    library_close(dataset);
    library_close(id);
    library_close(creation);
    library_close(space);
    library_unlock();
    return error;
}
