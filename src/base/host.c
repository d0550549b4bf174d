#include "base/host.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

double host_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The rest of the first line of `path` that starts with `key`; empty if there is none. */
static struct short_text read_field(const char *path, const char *key)
{
    struct short_text value = {""};
    char line[sizeof value.text];
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file)) {
        if (starts_with(line, key)) {
            const char *rest = line + strlen(key);
            rest += strspn(rest, " \t:");
            memcpy(value.text, rest, strcspn(rest, "\n"));
            break;
        }
    }
    if (file)
        fclose(file);
    return value;
}

static size_t read_size(const char *path, const char *key)
{
    struct short_text field = read_field(path, key);
    return isdigit((unsigned char)field.text[0]) ? strtoull(field.text, NULL, 10) : SIZE_MAX;
}

/* A scheduler sets the limit on some ancestor of the process's own group. */
static size_t control_group_limit(void)
{
    size_t limit = read_size("/sys/fs/cgroup/memory/memory.limit_in_bytes", "");
    struct short_text group = read_field("/proc/self/cgroup", "0::");
    for (;;) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group.text);
        limit = size_min(limit, read_size(path, ""));
        char *slash = strrchr(group.text, '/');
        if (!slash)
            return limit;
        *slash = '\0';
    }
}

size_t host_available_memory(void)
{
    size_t available = size_multiply(read_size("/proc/meminfo", "MemAvailable"), KIBIBYTE);
    if (available == SIZE_MAX)
        available = size_multiply((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY)
        available = size_min(available, address_space.rlim_cur);
    return size_min(available, control_group_limit());
}

struct short_text host_processor_name(void)
{
    struct short_text name = read_field("/proc/cpuinfo", "model name");
    return name.text[0] ? name : (struct short_text){"CPU"};
}

void *host_map(size_t bytes)
{
    void *pages =
        mmap(NULL, size_max(bytes, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    /* Huge pages are quicker to fault in and to pin. The advice may be declined. */
    madvise(pages, bytes, MADV_HUGEPAGE);
    return pages;
}

void host_unmap(void *pages, size_t bytes)
{
    if (pages)
        munmap(pages, size_max(bytes, 1));
}

void host_populate(void *memory, size_t bytes)
{
#ifdef MADV_POPULATE_WRITE
    size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)memory % page;
    if (bytes >= lead + page)
        madvise((char *)memory + lead, (bytes - lead) / page * page, MADV_POPULATE_WRITE);
#else
    (void)memory;
    (void)bytes;
#endif
}
