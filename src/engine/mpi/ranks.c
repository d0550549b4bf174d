#include "engine/mpi/ranks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/option.h"
#include "engine/mpi/messaging.h"

static struct ranks self = {.count = 1};
static bool started, has_agreed_on_error;

/* What a shell under `srun --pty` starts has the step's variables, but is none of its tasks. The
 * tasks of an srun from that shell have them too, and no terminal. */
static bool is_below_slurm_shell(void)
{
    const char *task = getenv("SLURM_TASK_PID");
    size_t process = 0;
    if (!getenv("SLURM_PTY_PORT") || !task || !read_count(&task, &process) ||
        process == (size_t)getpid())
        return false;
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

/* Only mpirun sets these, so they count in that shell too. */
static bool is_under_mpirun(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("MV2_COMM_WORLD_SIZE") ||
           getenv("MPI_LOCALNRANKS");
}

static bool is_on_its_own(void)
{
    const char *setting = getenv("SLABCORR_MPI");
    return (setting && strcmp(setting, "0") == 0) || (!is_under_mpirun() && is_below_slurm_shell());
}

/* 0 if no launcher says. SLURM_NTASKS is left out: it is also set for a batch script itself. */
static size_t launched_count(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE",
                                        "SLURM_STEP_NUM_TASKS"};
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *text = getenv(names[i]);
        if (text && read_count(&text, &count))
            break;
    }
    return count;
}

bool ranks_are_launched(void)
{
    return started || is_under_mpirun();
}

struct error *ranks_start(void)
{
    if (is_on_its_own())
        return NULL;
    size_t count = launched_count();
    bool count_unknown = count == 0 && (getenv("PMIX_RANK") || getenv("PALS_RANKID"));
    if (count > 1 && !messaging)
        return error_refused("this is one of %zu ranks, but the build has no MPI, so each would do "
                             "the whole job; build with MPI, start a single process, or give each "
                             "its own job with SLABCORR_MPI=0",
                             count);
    if (!messaging || (count <= 1 && !count_unknown))
        return NULL;
    started = true;
    struct error *error = messaging->start(&self);
    if (!error && count > 1 && (size_t)self.count != count)
        error = error_refused("the launcher started %zu ranks, but %s sees %d; use that library's "
                              "mpirun, or srun --mpi=pmix",
                              count, messaging->library(), self.count);
    return error;
}

void ranks_finish(void)
{
    if (started)
        messaging->finish();
    started = false;
}

struct ranks ranks_self(void)
{
    return self;
}

const char *ranks_library(void)
{
    return messaging ? messaging->library() : NULL;
}

/* A rank cannot leave an exchange half done, so without the memory for one, MPI ends the job. */
static void *allocate_for_exchange(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        messaging->fail_for_memory();
    return memory;
}

void *ranks_gather(const void *data, size_t bytes, size_t *total_bytes)
{
    if (self.count == 1) {
        void *copy = malloc(bytes + 1);
        *total_bytes = copy ? bytes : 0;
        return copy && bytes ? memcpy(copy, data, bytes) : copy;
    }
    int *sizes = allocate_for_exchange(2 * (size_t)self.count, sizeof *sizes);
    int *offsets = sizes + self.count;
    messaging->gather_number((int)bytes, sizes);
    for (int rank = 0; rank < self.count; rank++)
        offsets[rank + 1] = offsets[rank] + sizes[rank];
    *total_bytes = (size_t)offsets[self.count];
    void *all = allocate_for_exchange(*total_bytes, 1);
    messaging->gather(data, sizes, offsets, all);
    free(sizes);
    return all;
}

struct error *ranks_agree(struct error *error)
{
    if (self.count == 1 || has_agreed_on_error)
        return error;
    int *lengths = allocate_for_exchange((size_t)self.count, sizeof *lengths);
    messaging->gather_number(error ? (int)strlen(error->message) + 1 : 0, lengths);
    int failed = 0;
    while (failed < self.count && lengths[failed] == 0)
        failed++;
    size_t length = (size_t)lengths[failed];
    free(lengths);
    if (failed == self.count)
        return error;

    has_agreed_on_error = true;
    int outcome[] = {error ? error->status : 0, error && error->is_shortage};
    char *message = allocate_for_exchange(length, 1);
    if (error && failed == self.index)
        memcpy(message, error->message, length);
    messaging->broadcast(outcome, sizeof outcome, failed);
    messaging->broadcast(message, length, failed);
    error_free(error);
    error = error_new(outcome[0], "%s", message);
    error = outcome[1] ? error_as_shortage(error) : error;
    free(message);
    return failed ? error_add_context(error, "rank %d", failed) : error;
}

void ranks_forget_error(void)
{
    has_agreed_on_error = false;
}

void ranks_wait(void)
{
    size_t bytes = 0;
    if (self.count > 1)
        free(ranks_gather(NULL, 0, &bytes));
}

void ranks_broadcast(void *data, size_t bytes)
{
    if (self.count > 1)
        messaging->broadcast(data, bytes, 0);
}

void ranks_merge(int64_t *sums, size_t count, bool keeps_greatest)
{
    if (self.count > 1)
        messaging->merge(sums, count, keeps_greatest);
}
