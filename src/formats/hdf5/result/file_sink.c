#include "formats/hdf5/result/file_sink.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/hdf5/result/result_compress.h"
#include "formats/hdf5/result/result_resume.h"
#include "formats/hdf5/result/result_target.h"

struct file_sink {
    struct sink sink;
    struct result_file file;
    char *name;
};

static struct result_file *file_of(const struct sink *sink)
{
    return &((struct file_sink *)sink)->file;
}

static bool uses_file(const struct sink *sink, const char *path)
{
    const struct result_file *file = file_of(sink);
    return same_place(path, file->path) || same_place(path, file->partial_path) ||
           same_place(path, file->compressed_path) || same_place(path, file->new_host_path);
}

static struct error *begin(struct sink *sink, const struct sink_request *request,
                           enum beginning *beginning, struct checkpoint *checkpoint)
{
    struct result_file *file = file_of(sink);
    static const char *const others[] = {".csv", ".tsv",  ".txt", ".xlsx", ".xdmf", ".json",
                                         ".tif", ".tiff", ".mrc", ".png",  ".svg"};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        if (path_has_suffix(file->path, others[i]))
            warnings_add(sink->description->warnings,
                         "%s will be an HDF5 file, whatever its name; slabcorr export makes a "
                         "table of a result, and slabcorr plot a picture",
                         file->path);
    struct error *error = result_begin(file, sink->name, request, beginning, checkpoint);
    sink->repeats_work = file->is_outdated;
    sink->wastes_space = file->replaces_group;
    return error;
}

static struct error *check_room(const struct sink *sink)
{
    return result_check_room(file_of(sink));
}

static struct error *create(struct sink *sink)
{
    return result_create(file_of(sink));
}

static struct error *join(struct sink *sink)
{
    return result_join(file_of(sink));
}

static struct error *write_values(const struct sink *sink, size_t output, size_t offset,
                                  size_t bytes, const void *values)
{
    return result_write(file_of(sink), output, offset, bytes, values);
}

static struct error *read_values(const struct sink *sink, size_t output, size_t offset,
                                 size_t bytes, void *values)
{
    return result_read(file_of(sink), output, offset, bytes, values);
}

static struct error *sync_file(const struct sink *sink)
{
    return result_sync(file_of(sink));
}

static void start_sync(const struct sink *sink)
{
    result_start_writing_back(file_of(sink));
}

static void refresh(const struct sink *sink)
{
    result_refresh(file_of(sink));
}

static struct error *write_checkpoint(struct sink *sink, const struct checkpoint *checkpoint)
{
    struct result_file *file = file_of(sink);
    return file->is_committed ? NULL : result_write_checkpoint(file, checkpoint);
}

static void keep(struct sink *sink)
{
    result_keep_partial(file_of(sink));
}

static const char *kept_in(const struct sink *sink)
{
    return result_keeps_partial(file_of(sink)) ? file_of(sink)->partial_path : NULL;
}

static bool compresses(const struct sink *sink)
{
    return result_needs_compression(sink->description);
}

static struct error *compress_file(const struct sink *sink, struct thread_pool *pool,
                                   const atomic_int *cancel)
{
    return result_compress(file_of(sink), pool, cancel);
}

static struct error *commit(struct sink *sink, bool may_replace)
{
    return result_commit(file_of(sink), may_replace);
}

static void close_sink(struct sink *sink)
{
    struct file_sink *own = (struct file_sink *)sink;
    result_close(&own->file);
    free(own->name);
    free(own);
}

static const struct durable_ops durable_ops = {
    .uses_file = uses_file,
    .begin = begin,
    .join = join,
    .sync = sync_file,
    .start_sync = start_sync,
    .refresh = refresh,
    .checkpoint = write_checkpoint,
    .keep = keep,
    .kept_in = kept_in,
};

static const struct sink_ops file_sink_ops = {
    .check_room = check_room,
    .create = create,
    .write = write_values,
    .read = read_values,
    .compresses = compresses,
    .compress = compress_file,
    .commit = commit,
    .close = close_sink,
    .durable = &durable_ops,
};

struct error *file_sink_open(const char *output, const struct result_description *description,
                             struct sink **sink)
{
    struct file_sink *own = calloc(1, sizeof *own);
    if (!own)
        return error_out_of_memory();
    struct result_file *file = &own->file;
    struct error *error = result_name(file, output, description->analysis);
    file->description = description;
    own->name = error ? NULL : text_format("%s:%s", file->path, file->group);
    own->sink = (struct sink){
        .ops = &file_sink_ops,
        .description = description,
        .name = own->name,
        .host_file = file->is_inplace ? file->path : NULL,
        .layout = file->offsets,
        .layout_bytes = sizeof file->offsets,
    };
    *sink = &own->sink;
    return error || own->name ? error : error_out_of_memory();
}
