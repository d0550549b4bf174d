#include "regression/splitting.h"

#include <signal.h>
#include <string.h>

#include "engine/job.h"
#include "support/datasets.h"

struct outcome expect_same_run(const char *program, const char *job, const char *options)
{
    struct outcome outcome = shell("%s %s %s -o split.h5 --overwrite", program, job, options);
    expect(outcome.status == 0, "%s %s: %s", job, options, outcome.err);
    expect_same_results("split.h5", "out.h5", test_text("/%.*s", (int)strcspn(job, " "), job));
    return outcome;
}

/* An analysis's enqueue has no room for a context of the test's. */
static const struct analysis *running;
static struct stop due;
static atomic_int cancel;

static struct error *enqueue_and_stop(void *worker, const struct batch *batch)
{
    if ((batch->reductions[0] || !due.needs_sums) && batch->pass == due.pass &&
        batch->first_item == due.item)
        cancel = SIGTERM;
    return running->enqueue(worker, batch);
}

bool run_until(const struct analysis *analysis, const void *settings, const char *output,
               struct stop stop)
{
    struct analysis stopping = *analysis;
    stopping.enqueue = enqueue_and_stop;
    running = analysis;
    due = stop;
    cancel = 0;
    struct run_settings run = {.input = "in.h5",
                               .output = output,
                               .resume = true,
                               .batch = 4,
                               .threads = 1,
                               .devices.cpu = true};
    struct run_report report;
    struct job job = {&stopping, settings, &run, "", .choices = "", .cancel = &cancel};
    struct error *error = engine_run(NULL, &job, &report);
    run_report_release(&report);
    bool has_finished = !error;
    if (error)
        expect_error_at(__FILE__, __LINE__, error, STATUS_SIGNAL_BASE + SIGTERM, "--resume");
    return has_finished;
}
