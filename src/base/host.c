#include "base/host.h"

#include <ctype.h>
#include <malloc.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/control_group.h"

#define LIMIT_KEPT_SECONDS 1
#define HUGE_PAGE_BYTES (2 * MEBIBYTE)
#define KEPT_BLOCK_BYTES (24 * MEBIBYTE)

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

/* Finding it takes a dozen files, and a short job asks several times. It seldom changes. */
static size_t memory_limit(void)
{
    static atomic_size_t limit;
    static _Atomic double expiry;
    double now = host_seconds();
    if (now >= expiry) {
        limit = control_group_memory();
        expiry = now + LIMIT_KEPT_SECONDS;
    }
    return limit;
}

size_t host_available_memory(void)
{
    size_t available = size_multiply(read_size("/proc/meminfo", "MemAvailable"), KIBIBYTE);
    if (available == SIZE_MAX)
        available = size_multiply((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY)
        available = size_min(available, address_space.rlim_cur);
    return size_min(available, memory_limit());
}

/* Finding it takes a dozen files, and every read of a few frames asks. */
static size_t processor_quota(void)
{
    static atomic_size_t quota;
    if (!quota)
        quota = control_group_processors();
    return quota;
}

int host_default_threads(size_t sharers)
{
    size_t threads = (size_t)omp_get_max_threads();
    if (getenv("OMP_NUM_THREADS"))
        return (int)threads;
    return (int)size_max(size_min(threads, processor_quota()) / sharers, 1);
}

bool host_is_bound_to_one_core(size_t processes)
{
    enum { MOST_THREADS_OF_A_CORE = 2 };
    cpu_set_t granted;
    if (sched_getaffinity(0, sizeof granted, &granted) != 0)
        return false;
    size_t count = (size_t)CPU_COUNT(&granted);
    size_t present = size_min((size_t)sysconf(_SC_NPROCESSORS_ONLN), processor_quota());
    return count <= MOST_THREADS_OF_A_CORE && 2 * count * processes <= present;
}

static struct short_text processor_name;

static void read_processor_name(void)
{
    processor_name = read_field("/proc/cpuinfo", "model name");
}

struct short_text host_processor_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_processor_name);
    return processor_name.text[0] ? processor_name : (struct short_text){"CPU"};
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

/* glibc keeps free up to twice the largest block that it has had back, if that is under 32 MiB.
 * Unlike mallopt, this overrides nothing that the library's caller has set. */
static void free_large_block(void)
{
    void *volatile block = malloc(KEPT_BLOCK_BYTES);
    free(block);
}

static void *allocate(size_t bytes, bool is_zeroed)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, free_large_block);
    char *memory = is_zeroed ? calloc(1, bytes) : malloc(bytes);
    size_t lead = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (memory && bytes >= lead + HUGE_PAGE_BYTES)
        madvise(memory + lead, (bytes - lead) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return memory;
}

void *host_allocate(size_t bytes)
{
    return allocate(bytes, false);
}

void *host_allocate_zeroed(size_t bytes)
{
    return allocate(bytes, true);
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

void host_keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 16 * MEBIBYTE);
    mallopt(M_TRIM_THRESHOLD, 64 * MEBIBYTE);
}

locale_t host_use_c_locale(void)
{
    /* glibc gives a static object for this one, so it cannot fail and is not freed. */
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}
