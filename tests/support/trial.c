#include "support/trial.h"

#include <omp.h>
#include <string.h>

#include "device/workspace.h"

enum { THREADS = 2, STREAMS = 2 };

struct bench {
    struct device device;
    struct workspace workspace;
    struct open_stage stage;
    struct block input, outputs[KERNEL_MAX_OUTPUTS], extras[KERNEL_MAX_EXTRAS];
    struct block carried[TRIAL_MAX_POINTERS];
    char *arguments; /* with the device's pointers */
};

void trial_carry(struct trial *trial, const void *member, size_t bytes)
{
    assert_true(trial->pointer_count < TRIAL_MAX_POINTERS);
    trial->pointers[trial->pointer_count++] = (struct trial_pointer){
        (size_t)((const char *)member - (const char *)trial->arguments), bytes};
}

static size_t whole_output_bytes(const struct trial *trial, int output)
{
    return trial->count * trial->output_bytes[output] + trial->sum_bytes[output];
}

struct kernel_call trial_call(const struct trial *trial)
{
    struct kernel_call call = {.count = trial->count,
                               .input = trial->input,
                               .arguments = trial->arguments,
                               .argument_bytes = trial->argument_bytes};
    for (int i = 0; i < KERNEL_MAX_OUTPUTS; i++)
        if (whole_output_bytes(trial, i))
            call.outputs[i] = test_memory(whole_output_bytes(trial, i), 1);
    for (int i = 0; i < KERNEL_MAX_EXTRAS; i++)
        call.extras[i] = trial->extras[i].values;
    memcpy(call.numbers, trial->numbers, sizeof call.numbers);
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
        error =
            workspace_open_stage(&bench->workspace, trial->stage, trial->problem, &bench->stage);
    workspace_reserve(&bench->workspace, &bench->input, trial->input_bytes);
    for (int i = 0; i < KERNEL_MAX_OUTPUTS; i++)
        workspace_reserve(&bench->workspace, &bench->outputs[i],
                          trial->output_bytes[i] + trial->sum_bytes[i]);
    for (int i = 0; i < KERNEL_MAX_EXTRAS; i++)
        arena_reserve_constant(&bench->workspace.arena, &bench->extras[i], trial->extras[i].values,
                               trial->extras[i].bytes);
    for (size_t i = 0; i < trial->pointer_count; i++) {
        const void *content = NULL;
        memcpy((void *)&content, bench->arguments + trial->pointers[i].offset, sizeof content);
        arena_reserve_constant(&bench->workspace.arena, &bench->carried[i], content,
                               trial->pointers[i].bytes);
    }
    if (!error)
        error = workspace_allocate(&bench->workspace);
    if (!error)
        error = fill_with_garbage(bench);
    return error ? error : workspace_upload(&bench->workspace);
}

static struct error *run_stage(struct bench *bench, const struct trial *trial,
                               const struct kernel_call *host)
{
    struct device *device = &bench->device;
    const size_t stream = STREAMS - 1;
    struct kernel_call call = {stream, trial->count, block_at(&bench->input, stream)};
    for (int i = 0; i < KERNEL_MAX_OUTPUTS; i++)
        call.outputs[i] = host->outputs[i] ? block_at(&bench->outputs[i], stream) : NULL;
    for (int i = 0; i < KERNEL_MAX_EXTRAS; i++)
        call.extras[i] = host->extras[i] ? bench->extras[i].base : NULL;
    for (size_t i = 0; i < trial->pointer_count; i++)
        memcpy(bench->arguments + trial->pointers[i].offset, (const void *)&bench->carried[i].base,
               sizeof(void *));
    call.arguments = bench->arguments;
    call.argument_bytes = trial->argument_bytes;
    struct error *error = NULL;
    if (trial->input)
        error = device->ops->copy_in(device, stream, block_at(&bench->input, stream), trial->input,
                                     trial->count * trial->input_bytes);
    for (int round = 0; !error && round < 2; round++) {
        memcpy(call.numbers,
               round && trial->second_numbers ? trial->second_numbers : trial->numbers,
               sizeof call.numbers);
        for (int i = 0; !error && i < KERNEL_MAX_OUTPUTS; i++)
            if (trial->sum_bytes[i])
                error = device->ops->clear(device, stream, call.outputs[i], trial->sum_bytes[i]);
        if (!error)
            error = stage_run(bench->stage, call);
    }
    for (int i = 0; !error && i < KERNEL_MAX_OUTPUTS; i++)
        if (call.outputs[i])
            error = device->ops->copy_out(device, stream, host->outputs[i], call.outputs[i],
                                          whole_output_bytes(trial, i));
    return error ? error : device_drain(device, stream);
}

struct kernel_call trial_run(const struct trial *trial)
{
    struct kernel_call host = trial_call(trial);
    struct bench *bench = test_memory(1, sizeof *bench);
    if (trial->arguments)
        bench->arguments =
            memcpy(test_memory(1, trial->argument_bytes), trial->arguments, trial->argument_bytes);
    struct thread_pool pool;
    struct error *error = NULL;
    thread_pool_init(&pool, THREADS);
    thread_pool_set_leaders(&pool, 1);
#pragma omp parallel num_threads(THREADS) default(none) shared(bench, trial, pool, host, error)
    {
        if (omp_get_thread_num() == 0) {
            error = set_up(bench, trial, &pool);
            if (!error)
                error = run_stage(bench, trial, &host);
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
