#include "plot/picture_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/option.h"
#include "base/text.h"

struct error *figure_format_of(const char *path, enum figure_format *format)
{
    const char *suffix = strrchr(path, '.');
    if (!suffix || !(is_word(suffix, ".png") || is_word(suffix, ".svg")))
        return error_refused("--output: '%s' must end on .png or .svg", path);
    *format = is_word(suffix, ".svg") ? FORMAT_SVG : FORMAT_PNG;
    return NULL;
}

struct error *picture_check_place(const char *path, const struct name_list *sources,
                                  bool may_replace)
{
    for (size_t i = 0; i < sources->count; i++)
        if (same_file(path, sources->names[i]))
            return error_refused("%s is the result or one of its inputs; name another --output",
                                 path);
    if (!file_is_writable(path))
        return error_as_refusal(error_from_errno("cannot write %s", path));
    if (!may_replace && file_exists(path))
        return error_refused("%s exists; --overwrite replaces it", path);
    return NULL;
}

struct error *picture_save(const char *path, struct canvas *canvas)
{
    char *draft = text_format("%.*s.slabcorr-plot-%ld.partial", (int)(path_base_name(path) - path),
                              path, (long)getpid());
    if (!draft)
        return error_out_of_memory();
    FILE *stream = fopen(draft, "wbx");
    struct error *error =
        stream ? canvas_write(canvas, stream) : error_from_errno("cannot create it");
    if (stream && fclose(stream) != 0 && !error)
        error = error_from_errno("cannot write it");
    if (!error && rename(draft, path) != 0)
        error = error_from_errno("cannot put it in place");
    if (error && stream)
        unlink(draft);
    free(draft);
    return error_add_context(error, "%s", path);
}
