#include "formats/signature.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "io/locator.h"

enum { MRC_STAMP_AT = 208 };

static const struct {
    const char *name, *suffixes;
} kinds[] = {
    [KIND_OTHER] = {"unknown", ""},
    [KIND_HDF5] = {"HDF5", ""},
    [KIND_TIFF] = {"TIFF", ".tif .tiff .btf .tf2 .tf8 "},
    [KIND_PNG] = {"PNG", ".png "},
    [KIND_JPEG] = {"JPEG", ".jpg .jpeg "},
    [KIND_BMP] = {"BMP", ".bmp "},
    [KIND_MRC] = {"MRC", ".mrc .mrcs .map .st .rec .ali "},
    [KIND_NPY] = {"npy", ".npy "},
};

/* Two letters alone might be the start of anything, so the size of the second header counts too. */
static bool is_bmp(const char *start)
{
    return starts_with(start, "BM") && start[14] &&
           strchr("\x0C\x28\x34\x38\x40\x6C\x7C", start[14]) && memcmp(start + 15, "\0\0", 3) == 0;
}

enum file_kind kind_by_contents(const char *path)
{
    static const struct {
        size_t at, length;
        const char *bytes;
        enum file_kind kind;
    } signatures[] = {
        {0, 4, "\x89HDF", KIND_HDF5},        {0, 4, "II*\0", KIND_TIFF},
        {0, 4, "MM\0*", KIND_TIFF},          {0, 4, "II+\0", KIND_TIFF},
        {0, 4, "MM\0+", KIND_TIFF},          {0, 4, "\x89PNG", KIND_PNG},
        {0, 3, "\xFF\xD8\xFF", KIND_JPEG},   {0, 6, "\x93NUMPY", KIND_NPY},
        {MRC_STAMP_AT, 4, "MAP ", KIND_MRC},
    };
    char start[MRC_STAMP_AT + 4] = "";
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return KIND_OTHER;
    ptrdiff_t count = file_read_at(descriptor, start, sizeof start, 0);
    close(descriptor);
    for (size_t i = 0; i < ARRAY_LENGTH(signatures); i++)
        if (count >= (ptrdiff_t)signatures[i].length &&
            memcmp(start + signatures[i].at, signatures[i].bytes, signatures[i].length) == 0)
            return signatures[i].kind;
    return is_bmp(start) ? KIND_BMP : KIND_OTHER;
}

enum file_kind kind_by_suffix(const char *path)
{
    const char *dot = strrchr(path_base_name(path), '.');
    for (size_t kind = 0; dot && kind < ARRAY_LENGTH(kinds); kind++)
        if (strcasestr(kinds[kind].suffixes, format_short("%.16s ", dot).text))
            return (enum file_kind)kind;
    return KIND_OTHER;
}

enum file_kind kind_of_name(const char *name)
{
    struct locator locator;
    struct error *error = locator_parse(name, &locator);
    enum file_kind kind = error ? KIND_OTHER : kind_by_contents(locator.file);
    if (!error && kind == KIND_OTHER)
        kind = kind_by_suffix(locator.file);
    locator_release(&locator);
    error_free(error);
    return kind;
}

const char *kind_name(enum file_kind kind)
{
    return kinds[kind].name;
}
