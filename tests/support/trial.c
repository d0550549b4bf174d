#include "support/trial.h"

#include <omp.h>
#include <string.h>

#include "device/workspace.h"

enum { THREADS = 2, STREAMS = 2 };

struct bench {
    struct device device;
    struct workspace workspace;
    struct open_stage stage;
    struct block buffers[TRIAL_MAX_BUFFERS];
    char *arguments; /* with the device's pointers */
};

static size_t offset_of(const struct trial *trial, const void *member)
{
    size_t offset = (size_t)((const char *)member - (const char *)trial->arguments);
    assert_true(offset < trial->argument_bytes);
    return offset;
}

void trial_declare(struct trial *trial, const void *member, size_t bytes, enum trial_role role)
{
    assert_true(trial->buffer_count < TRIAL_MAX_BUFFERS);
    trial->buffers[trial->buffer_count++] =
        (struct trial_buffer){offset_of(trial, member), bytes, role};
}

static void *pointer_in(const void *arguments, struct trial_buffer buffer)
{
    void *pointer = NULL;
    memcpy((void *)&pointer, (const char *)arguments + buffer.offset, sizeof pointer);
    return pointer;
}

static void point_at(void *arguments, struct trial_buffer buffer, void *pointer)
{
    memcpy((char *)arguments + buffer.offset, (const void *)&pointer, sizeof pointer);
}

static void *copy_arguments(const struct trial *trial)
{
    return memcpy(test_memory(1, trial->argument_bytes), trial->arguments, trial->argument_bytes);
}

void *trial_call(const struct trial *trial)
{
    void *call = copy_arguments(trial);
    for (size_t i = 0; i < trial->buffer_count; i++)
        if (trial->buffers[i].role != TRIAL_INPUT)
            point_at(call, trial->buffers[i], test_memory(trial->buffers[i].bytes, 1));
    return call;
}

static struct error *fill_with_garbage(struct bench *bench)
{
    static char garbage[1 << 20];
    memset(garbage, TRIAL_GARBAGE, sizeof garbage);
    struct device *device = &bench->device;
    size_t bytes = bench->workspace.arena.bytes;
    struct error *error = NULL;
    for (size_t done = 0; !error && done < bytes; done += sizeof garbage)
        error = device->ops->copy_in(device, 0, (char *)bench->workspace.memory + done, garbage,
                                     size_min(sizeof garbage, bytes - done));
    return error;
}

static struct error *set_up(struct bench *bench, const struct trial *trial,
                            struct thread_pool *pool)
{
    struct error *error = device_open(&bench->device, device_under_test(), STREAMS);
    workspace_start(&bench->workspace, &bench->device,
                    (struct kernel_site){.capacity = trial->count + 1,
                                         .stream_count = STREAMS,
                                         .pool = pool,
                                         .spare_bytes = 4 * MEBIBYTE});
    if (!error)
        error = workspace_open_any_stage(&bench->workspace, trial->stage, trial->problem,
                                         &bench->stage);
    for (size_t i = 0; i < trial->buffer_count; i++) {
        struct trial_buffer buffer = trial->buffers[i];
        if (buffer.role == TRIAL_INPUT || buffer.role == TRIAL_CHANGED)
            arena_reserve_constant(&bench->workspace.arena, &bench->buffers[i],
                                   pointer_in(trial->arguments, buffer), buffer.bytes);
        else
            arena_reserve(&bench->workspace.arena, &bench->buffers[i], 1, buffer.bytes);
    }
    if (!error)
        error = workspace_allocate(&bench->workspace);
    if (!error)
        error = fill_with_garbage(bench);
    return error ? error : workspace_upload(&bench->workspace);
}

static struct error *run_stage(struct bench *bench, const struct trial *trial, const void *host)
{
    struct device *device = &bench->device;
    const size_t stream = STREAMS - 1;
    for (size_t i = 0; i < trial->buffer_count; i++)
        point_at(bench->arguments, trial->buffers[i], bench->buffers[i].base);
    struct error *error = NULL;
    for (int round = 0; !error && round < 2; round++) {
        if (round && trial->set_in_second_run)
            *(bool *)(bench->arguments + offset_of(trial, trial->set_in_second_run)) = true;
        for (size_t i = 0; !error && i < trial->buffer_count; i++)
            if (trial->buffers[i].role == TRIAL_SUMS)
                error = device->ops->clear(device, stream, bench->buffers[i].base,
                                           trial->buffers[i].bytes);
        if (!error)
            error = stage_run(bench->stage, stream, bench->arguments);
    }
    for (size_t i = 0; !error && i < trial->buffer_count; i++)
        if (trial->buffers[i].role != TRIAL_INPUT)
            error = device->ops->copy_out(device, stream, pointer_in(host, trial->buffers[i]),
                                          bench->buffers[i].base, trial->buffers[i].bytes);
    return error ? error : device_drain(device, stream);
}

void *trial_run(const struct trial *trial)
{
    void *host = trial_call(trial);
    struct bench *bench = test_memory(1, sizeof *bench);
    bench->arguments = copy_arguments(trial);
    struct thread_pool pool;
    struct error *error = NULL;
    thread_pool_init(&pool, THREADS);
    thread_pool_set_leaders(&pool, 1);
#pragma omp parallel num_threads(THREADS) default(none) shared(bench, trial, pool, host, error)
    {
        if (omp_get_thread_num() == 0) {
            error = set_up(bench, trial, &pool);
            if (!error)
                error = run_stage(bench, trial, host);
            workspace_close(&bench->workspace);
            device_close(&bench->device);
            thread_pool_leave(&pool);
        }
        thread_pool_serve(&pool);
    }
    thread_pool_destroy(&pool);
    expect_success(error);
    return host;
}
