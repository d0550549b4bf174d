/* What kind of file a path names. */
#ifndef SLABCORR_FORMATS_SIGNATURE_H
#define SLABCORR_FORMATS_SIGNATURE_H

#include "base/portable.h"

enum file_kind {
    KIND_OTHER,
    KIND_HDF5,
    KIND_TIFF,
    KIND_PNG,
    KIND_JPEG,
    KIND_BMP,
    KIND_MRC,
    KIND_NPY
};

/* These two give KIND_OTHER if they cannot tell. */
enum file_kind kind_by_contents(const char *path);
enum file_kind kind_by_suffix(const char *path);

/* Of FILE or FILE:/path. Its contents come first, so that no file is hidden by its name. */
enum file_kind kind_of_name(const char *name);

const char *kind_name(enum file_kind kind);

static inline bool kind_is_picture(enum file_kind kind)
{
    return kind >= KIND_TIFF && kind <= KIND_BMP;
}

#endif
