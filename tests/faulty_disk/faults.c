/* Linked into the program, these take the place of the C library's calls, for HDF5 too.
 *
 * FAULT_KIND strikes at call number FAULT_AT. Calls count from the first one on the file
 * FAULT_FROM, or from the start. The file `struck` is made when that happens. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/portable.h"

enum fault {
    FAULT_NONE,
    FAULT_FULL,      /* this call and all later ones find no space */
    FAULT_FULL_ONCE, /* only this call does */
    FAULT_KILL,      /* SIGKILL to the program's process group */
    FAULT_KILL_ALL,  /* and to its child, half way through a write */
    FAULT_POWER_CUT, /* likewise, and every other write that was not synced is lost */
    FAULT_NO_MEMORY, /* for this read of a frame; no other calls count */
};
static const char *const fault_names[] = {"",         "full",      "full-once", "kill",
                                          "kill-all", "power-cut", "no-memory"};

/* HDF5 reads its own structures in smaller pieces. */
enum { LEAST_FRAME_BYTES = 8192 };

struct unsynced_write {
    int descriptor; /* -1 once it is synced */
    ino_t inode;
    off_t offset;
    size_t bytes;
    char *before;
};

static enum fault fault;
static long calls_left;
static const char *first_file;
static pid_t program;
static struct unsynced_write unsynced[1024];
static size_t unsynced_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void read_settings(void)
{
    const char *kind = getenv("FAULT_KIND"), *at = getenv("FAULT_AT");
    for (size_t i = 0; kind && at && i < ARRAY_LENGTH(fault_names); i++)
        if (strcmp(kind, fault_names[i]) == 0)
            fault = (enum fault)i;
    calls_left = at ? strtol(at, NULL, 10) : 0;
    first_file = getenv("FAULT_FROM");
    program = getpid();
    setpgid(0, 0);
}

static ino_t inode_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

/* The file is opened anew, since a duplicate would keep its locks. */
static void remember_write(int descriptor, size_t bytes, off_t offset)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct unsynced_write entry = {open(path, O_RDWR | O_CLOEXEC), inode_of(descriptor), offset,
                                   bytes, calloc(1, bytes)};
    pthread_mutex_lock(&mutex);
    if (unsynced_count == ARRAY_LENGTH(unsynced) || !entry.before ||
        pread(entry.descriptor, entry.before, bytes, offset) < 0)
        abort();
    unsynced[unsynced_count++] = entry;
    pthread_mutex_unlock(&mutex);
}

static void forget_writes(int descriptor)
{
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < unsynced_count; i++) {
        if (unsynced[i].descriptor >= 0 && unsynced[i].inode == inode_of(descriptor)) {
            close(unsynced[i].descriptor);
            unsynced[i].descriptor = -1;
        }
    }
    pthread_mutex_unlock(&mutex);
}

static void lose_writes(void)
{
    for (size_t i = unsynced_count; i-- > 0;)
        if (unsynced[i].descriptor >= 0 && i % 2)
            syscall(SYS_pwrite64, unsynced[i].descriptor, unsynced[i].before, unsynced[i].bytes,
                    unsynced[i].offset);
}

static bool count_call(int descriptor)
{
    struct stat status;
    pthread_mutex_lock(&mutex);
    if (first_file && stat(first_file, &status) == 0 && status.st_ino == inode_of(descriptor))
        first_file = NULL;
    calls_left -= !first_file;
    bool due = fault && (calls_left == 0 || (calls_left < 0 && fault == FAULT_FULL));
    pthread_mutex_unlock(&mutex);
    return due;
}

static bool is_due(int descriptor)
{
    return fault != FAULT_NO_MEMORY && count_call(descriptor);
}

/* Returns whether the call fails. */
static bool strike(void)
{
    close(open("struck", O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    errno = fault == FAULT_NO_MEMORY ? ENOMEM : ENOSPC;
    if (fault == FAULT_FULL || fault == FAULT_FULL_ONCE || fault == FAULT_NO_MEMORY)
        return true;
    lose_writes();
    kill(-program, SIGKILL);
    if (fault != FAULT_KILL)
        kill(getpid(), SIGKILL);
    return false;
}

static bool fails(int descriptor)
{
    return is_due(descriptor) && strike();
}

ssize_t pread(int descriptor, void *data, size_t bytes, off_t offset)
{
    bool is_counted = fault == FAULT_NO_MEMORY && bytes >= LEAST_FRAME_BYTES;
    return is_counted && count_call(descriptor) && strike()
               ? -1
               : syscall(SYS_pread64, descriptor, data, bytes, offset);
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    if (fault == FAULT_POWER_CUT && bytes > 0)
        remember_write(descriptor, bytes, offset);
    if (is_due(descriptor)) {
        syscall(SYS_pwrite64, descriptor, data, bytes / 2, offset);
        if (strike())
            return -1;
    }
    return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}

ssize_t pwrite64(int descriptor, const void *data, size_t bytes, off64_t offset)
{
    return pwrite(descriptor, data, bytes, offset);
}

int fallocate(int descriptor, int mode, off_t offset, off_t bytes)
{
    return fails(descriptor) ? -1 : (int)syscall(SYS_fallocate, descriptor, mode, offset, bytes);
}

/* LLVM's OpenMP has such a file. Left empty, it crashes a later process with the same number. */
static bool is_openmps(int descriptor)
{
    char link[32], path[64] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/dev/shm/__KMP_");
}

int ftruncate(int descriptor, off_t size)
{
    return !is_openmps(descriptor) && fails(descriptor)
               ? -1
               : (int)syscall(SYS_ftruncate, descriptor, size);
}

/* No test needs the real disk to keep anything. */
int fsync(int descriptor)
{
    if (fails(descriptor))
        return -1;
    forget_writes(descriptor);
    return 0;
}

int fdatasync(int descriptor)
{
    return fsync(descriptor);
}
