#include "io/file_map.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

struct visit {
    const struct file_map *map;
    sigjmp_buf escape;
};

static _Thread_local struct visit *volatile current_visit;
static bool is_allowed;

void file_map_allow(bool allowed)
{
    is_allowed = allowed;
}

void file_map_escape(const siginfo_t *fault)
{
    struct visit *visit = current_visit;
    if (visit && fault->si_code > 0 &&
        (uintptr_t)fault->si_addr - (uintptr_t)visit->map->bytes < visit->map->size)
        siglongjmp(visit->escape, 1);
}

/* A fault kills a thread that blocks its signal, and a limited address space is better spent on
 * frames. */
static bool may_map(void)
{
    sigset_t blocked;
    struct rlimit space;
    return is_allowed && pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
           !sigismember(&blocked, SIGBUS) && getrlimit(RLIMIT_AS, &space) == 0 &&
           space.rlim_cur == RLIM_INFINITY;
}

static size_t size_now(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
}

bool file_map_open(struct file_map *map, int descriptor)
{
    *map = (struct file_map){descriptor, NULL, size_now(descriptor)};
    void *bytes = map->size > 0 && may_map()
                      ? mmap(NULL, map->size, PROT_READ, MAP_SHARED, descriptor, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return false;
    map->bytes = bytes;
    return true;
}

void file_map_close(struct file_map *map)
{
    if (!map->bytes)
        return;
    munmap((void *)map->bytes, map->size);
    map->bytes = NULL;
}

bool file_map_visit(const struct file_map *map, file_map_visitor *visitor, void *context)
{
    struct visit visit;
    visit.map = map;
    if (sigsetjmp(visit.escape, 0)) {
        current_visit = NULL;
        return false;
    }
    current_visit = &visit;
    size_t end = visitor(context, map->bytes);
    current_visit = NULL;
    /* The rest of the page in which a file now ends reads as zeros, with no fault. */
    return end <= size_now(map->descriptor);
}

void file_map_shed(const struct file_map *map)
{
    madvise((void *)map->bytes, map->size, MADV_DONTNEED);
}
