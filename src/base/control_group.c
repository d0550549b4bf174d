#include "base/control_group.h"

#include <stdlib.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"

const char *control_group_root = "";

typedef size_t limit_reader(const char *folder);

/* The number at `place` on the file's first line; SIZE_MAX for "max", -1, or no file. */
static size_t read_setting(const char *folder, const char *name, int place)
{
    char *path = text_format("%s/%s", folder, name), line[64] = "";
    FILE *file = path ? fopen(path, "r") : NULL;
    const char *cursor = file ? fgets(line, sizeof line, file) : NULL;
    if (file)
        fclose(file);
    free(path);
    for (; cursor && place > 0; place--)
        cursor = strchr(cursor, ' ') ? strchr(cursor, ' ') + 1 : NULL;
    size_t value = SIZE_MAX;
    return cursor && read_count(&cursor, &value) ? value : SIZE_MAX;
}

static size_t read_memory(const char *folder)
{
    return size_min(read_setting(folder, "memory.max", 0),
                    read_setting(folder, "memory.limit_in_bytes", 0));
}

static size_t processors_of(size_t quota, size_t period)
{
    return quota == SIZE_MAX || period == 0 || period == SIZE_MAX
               ? SIZE_MAX
               : size_max(size_divide_up(quota, period), 1);
}

static size_t read_processors(const char *folder)
{
    return size_min(
        processors_of(read_setting(folder, "cpu.max", 0), read_setting(folder, "cpu.max", 1)),
        processors_of(read_setting(folder, "cpu.cfs_quota_us", 0),
                      read_setting(folder, "cpu.cfs_period_us", 0)));
}

/* A limit may be on any ancestor. A container sees its own group at the top, whatever its name. */
static size_t least_up_from(const char *mount, char *group, limit_reader *read_limit)
{
    size_t limit = SIZE_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *folder = text_format("%s/sys/fs/cgroup/%s%s", control_group_root, mount, group);
        limit = size_min(limit, folder ? read_limit(folder) : SIZE_MAX);
        free(folder);
    }
    return limit;
}

/* Each line is NUMBER:CONTROLLERS:GROUP, and that of version 2 names no controller. */
static size_t find_limit(const char *controller, limit_reader *read_limit)
{
    char *path = text_format("%s/proc/self/cgroup", control_group_root), *line = NULL;
    FILE *file = path ? fopen(path, "r") : NULL;
    size_t limit = SIZE_MAX, size = 0;
    while (file && getline(&line, &size, file) > 0) {
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (group && (!*controllers || strstr(format_short(",%.128s,", controllers).text,
                                              format_short(",%s,", controller).text)))
            limit =
                size_min(limit, least_up_from(*controllers ? controller : "", group, read_limit));
    }
    if (file)
        fclose(file);
    free(line);
    free(path);
    return limit;
}

size_t control_group_memory(void)
{
    return find_limit("memory", read_memory);
}

size_t control_group_processors(void)
{
    return find_limit("cpu", read_processors);
}
