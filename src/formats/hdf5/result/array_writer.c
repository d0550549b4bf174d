#include "formats/hdf5/result/array_writer.h"

#include <errno.h>

#include "formats/hdf5/hdf5.h"

struct error *array_writer_open(struct array_writer *writer, const char *file)
{
    hdf5_lock();
    errno = 0;
    writer->file = H5Fcreate(file, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    struct error *error = writer->file < 0 ? hdf5_write_failure() : NULL;
    hdf5_unlock();
    return error;
}

struct error *array_writer_put(struct array_writer *writer, const char *name, int rank,
                               const size_t *extents, const float *values)
{
    hsize_t sizes[H5S_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = extents[axis];
    hdf5_lock();
    errno = 0;
    hid_t space = H5Screate_simple(rank, sizes, NULL);
    hid_t dataset = H5Dcreate2(writer->file, name, H5T_NATIVE_FLOAT, space, H5P_DEFAULT,
                               H5P_DEFAULT, H5P_DEFAULT);
    struct error *error = NULL;
    if (dataset < 0 ||
        H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        error = hdf5_write_failure();
    /* A small array reaches the file only now. */
    if (dataset >= 0 && H5Dclose(dataset) < 0 && !error)
        error = hdf5_write_failure();
    hdf5_close(space);
    hdf5_unlock();
    return error;
}

struct error *array_writer_close(struct array_writer *writer)
{
    hdf5_lock();
    errno = 0;
    struct error *error =
        writer->file >= 0 && hdf5_close_file(writer->file) < 0 ? hdf5_write_failure() : NULL;
    hdf5_unlock();
    return error;
}
