#include "tools/demo/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

/* The config's first line, by which a later demo knows the files that it may replace. */
static const char signature[] = "# Written by slabcorr demo, which replaces it on every run.\n";

static bool is_signed(const char *config)
{
    char line[sizeof signature];
    FILE *stream = fopen(config, "r");
    if (!stream)
        return false;
    bool matches = fgets(line, sizeof line, stream) && strcmp(line, signature) == 0;
    fclose(stream);
    return matches;
}

struct error *demo_files_claim(struct demo_files *files, const struct scene *scene,
                               const char *folder)
{
    static const char *const endings[DEMO_FILE_COUNT] = {"ini", "h5", "result.h5", "png"};
    for (int i = 0; i < DEMO_FILE_COUNT; i++) {
        char *name = text_format("%s.%s", scene->analysis, endings[i]);
        files->paths[i] = name ? path_join(folder, name) : NULL;
        free(name);
        if (!files->paths[i])
            return error_out_of_memory();
        if (file_exists(files->paths[i]) && !is_signed(files->paths[DEMO_CONFIG]))
            return error_refused(
                "%s is not from an earlier demo; move it, or name another --folder",
                files->paths[i]);
    }
    return NULL;
}

void demo_files_release(struct demo_files *files)
{
    for (int i = 0; i < DEMO_FILE_COUNT; i++)
        free(files->paths[i]);
}

struct error *demo_files_begin(const struct demo_files *files, const struct scene *scene)
{
    for (int i = DEMO_FILE_COUNT - 1; i >= 0; i--)
        unlink(files->paths[i]);
    const char *config = files->paths[DEMO_CONFIG];
    FILE *stream = fopen(config, "w");
    if (!stream)
        return error_from_errno("cannot write %s", config);
    fprintf(stream,
            "%s# Copy it for your own data, and run it with: slabcorr run FILE\n"
            "# `slabcorr %s --print-config` prints every key with its meaning.\n\n"
            "[slabcorr]\nanalysis = %s\ninput = %s\n%soutput = %s\n\n[%s]\n%s",
            signature, scene->analysis, scene->analysis, path_base_name(files->paths[DEMO_INPUT]),
            scene->form.channels > 1 ? "axes = tyxc\n" : "",
            path_base_name(files->paths[DEMO_RESULT]), scene->analysis, scene->settings);
    return stream_close(stream) ? NULL : error_from_errno("cannot write %s", config);
}

struct error *demo_files_link(const char *path, const char *folder, const char *name)
{
    char *second = path_join(folder, name);
    if (!second)
        return error_out_of_memory();
    unlink(second);
    /* A hard link survives being moved, but some file systems have only symbolic ones, or none. */
    if (link(path, second) != 0 && symlink(path_base_name(path), second) != 0)
        printf("%s is left out, since this folder takes no links; use %s.\n", second, path);
    free(second);
    return NULL;
}
