/* MPI's own errors end every rank, which is its default. */
#include <mpi.h>
#include <string.h>
#include <time.h>

#include "base/size.h"
#include "engine/mpi/messaging.h"

/* MPI counts in int. */
#define MAX_AT_ONCE ((size_t)1 << 27)

static const char *library(void)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    return version;
}

static struct error *start(struct ranks *self)
{
    int granted = MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &granted);
    MPI_Comm_rank(MPI_COMM_WORLD, &self->index);
    MPI_Comm_size(MPI_COMM_WORLD, &self->count);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Allreduce(&self->index, &self->node, 1, MPI_INT, MPI_MIN, machine);
    MPI_Comm_free(&machine);
    if (granted < MPI_THREAD_SERIALIZED)
        return error_refused("%s cannot be called from several threads in turn", library());
    return NULL;
}

static void finish(void)
{
    MPI_Finalize();
}

static void broadcast(void *data, size_t bytes, int from)
{
    for (size_t done = 0; done < bytes; done += MAX_AT_ONCE)
        MPI_Bcast((char *)data + done, (int)size_min(bytes - done, MAX_AT_ONCE), MPI_BYTE, from,
                  MPI_COMM_WORLD);
}

static void merge(int64_t *sums, size_t count, bool keeps_greatest)
{
    for (size_t done = 0; done < count; done += MAX_AT_ONCE)
        MPI_Allreduce(MPI_IN_PLACE, sums + done, (int)size_min(count - done, MAX_AT_ONCE),
                      MPI_INT64_T, keeps_greatest ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD);
}

static void gather(const void *data, const int *sizes, const int *offsets, void *all)
{
    MPI_Allgatherv(data, sizes[ranks_self().index], MPI_BYTE, all, sizes, offsets, MPI_BYTE,
                   MPI_COMM_WORLD);
}

/* Ranks meet here at unlike times, and a blocking call would spin on a core that has work to do. */
static void gather_number(int own, int *all)
{
    MPI_Request request;
    MPI_Iallgather(&own, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE), !done;)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

__attribute__((noreturn)) static void fail_for_memory(void)
{
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
    __builtin_trap();
}

static const struct messaging mpi = {library, start,  finish,        broadcast,
                                     merge,   gather, gather_number, fail_for_memory};
const struct messaging *const messaging = &mpi;
