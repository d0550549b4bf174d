/* What the demo leaves in its folder for one scene. */
#ifndef SLABCORR_TOOLS_DEMO_FILES_H
#define SLABCORR_TOOLS_DEMO_FILES_H

#include "tools/demo/scene.h"

enum demo_file { DEMO_CONFIG, DEMO_INPUT, DEMO_RESULT, DEMO_PLOT, DEMO_FILE_COUNT };

struct demo_files {
    char *paths[DEMO_FILE_COUNT];
};

/* Refuses if a name is taken by a file that is not an earlier demo's. Release them after an error
 * too. */
struct error *demo_files_claim(struct demo_files *files, const struct scene *scene,
                               const char *folder);
void demo_files_release(struct demo_files *files);

/* Removes an earlier demo's files, and writes the config. */
struct error *demo_files_begin(const struct demo_files *files, const struct scene *scene);

/* Gives a file a second name in the same folder. */
struct error *demo_files_link(const char *path, const char *folder, const char *name);

#endif
