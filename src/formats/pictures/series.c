#include "formats/pictures/series.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/signature.h"
#include "formats/source_formats.h"
#include "io/locator.h"

bool names_a_series(const char *name)
{
    struct locator locator;
    struct error *error = locator_parse(name, &locator);
    bool is_series =
        !error && (is_glob(locator.file) || (is_folder(locator.file) && !zarr_format.probe(name)));
    locator_release(&locator);
    error_free(error);
    return is_series;
}

/* By its name, so that a frame that is damaged is refused and not passed over. */
static bool is_image(const char *path)
{
    enum file_kind kind = kind_by_suffix(path);
    return (kind_is_picture(kind) || kind == KIND_MRC) && !is_folder(path);
}

void series_leave_out(struct name_list *names, const char *const left_out[MAX_NOT_FRAMES],
                      struct warnings *warnings)
{
    for (size_t option = 0; option < MAX_NOT_FRAMES; option++)
        for (size_t i = names->count; left_out[option] && names->count > 1 && i-- > 0;) {
            char *name = names->names[i];
            if (!same_file(name, left_out[option]))
                continue;
            warnings_add(warnings, "%s is the --mask, --dark or --flat, so it is no frame", name);
            names->names[i] = names->names[names->count - 1];
            names->names[names->count - 1] = name;
            name_list_shorten(names, names->count - 1);
        }
}

struct error *series_expand(const char *name, struct name_list *names, bool *is_list)
{
    struct locator locator;
    struct name_list found = {0};
    struct error *error = locator_parse(name, &locator);
    bool expands = !error && is_glob(locator.file), takes_all = expands;
    if (!error)
        error = expands ? glob_expand(locator.file, &found) : folder_list(locator.file, &found);
    for (size_t i = 0; takes_all && i < found.count; i++)
        takes_all = !is_image(found.names[i]);
    *is_list |= takes_all;
    size_t before = names->count;
    for (size_t i = 0; !error && i < found.count; i++) {
        char *path = found.names[i];
        if (!takes_all && !is_image(path))
            continue;
        found.names[i] = locator.path ? path : NULL;
        error =
            name_list_take(names, locator.path ? text_format("%s:%s", path, locator.path) : path);
    }
    if (!error && names->count == before)
        error = error_refused("%s is a folder with no TIFF, PNG, JPEG, BMP or MRC files, and is no "
                              "Zarr store",
                              locator.file);
    name_list_release(&found);
    locator_release(&locator);
    return error;
}

/* For neighbours in natural order: whether they first differ in decimals that it takes for whole
 * numbers, or in a minus sign that only one has. */
static bool is_misread(const char *a, const char *b)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    if (a[at] == '-' && isdigit((unsigned char)a[at + 1]) && isdigit((unsigned char)b[at]))
        return at == 0 || !isdigit((unsigned char)a[at - 1]);
    bool are_digits = isdigit((unsigned char)a[at]) && isdigit((unsigned char)b[at]);
    size_t start = at;
    while (start > 0 && isdigit((unsigned char)a[start - 1]))
        start--;
    return are_digits && a[at] > b[at] && start >= 2 && a[start - 1] == '.' &&
           isdigit((unsigned char)a[start - 2]);
}

void series_sort(struct name_list *names, struct warnings *warnings)
{
    name_list_sort_naturally(names);
    bool is_misordered = false, is_mixed = false;
    for (size_t i = 1; i < names->count; i++) {
        const char *before = names->names[i - 1], *name = names->names[i];
        if (!is_misordered && is_misread(before, name)) {
            is_misordered = true;
            warnings_add(warnings,
                         "the files are sorted by their whole numbers, with no regard to decimals "
                         "or signs, so %s comes before %s; `import --keep-order` takes them as "
                         "they are listed",
                         before, name);
        }
        if (!is_mixed && kind_by_suffix(before) != kind_by_suffix(name)) {
            is_mixed = true;
            warnings_add(warnings,
                         "files of different formats are joined, such as %s and %s; a glob, as "
                         "in '*.tif', takes one kind",
                         before, name);
        }
    }
}
