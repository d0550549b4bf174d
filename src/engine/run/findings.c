#include "engine/run/findings.h"

#include "engine/run/outputs.h"

/* A mask that was drawn the other way round is the usual reason. */
static void mention_mask(const struct plan *plan, const struct flag_counts *flags, FILE *stream)
{
    const uint8_t *mask = plan->detector.mask;
    size_t pixels = shape_volume(plan->detector.frame.shape), masked = 0;
    for (size_t i = 0; mask && i < pixels; i++)
        masked += mask[i];
    if (masked && (!flags->good || 2 * masked > pixels))
        fprintf(stream,
                "The mask covers %s of the frame; the pixels that are nonzero in a --mask are the "
                "ones ignored.\n",
                format_percent(masked, pixels).text);
    else if (!flags->good && detector_mask_stack(&plan->detector))
        fputs("The pixels that are nonzero in a --mask are the ones ignored.\n", stream);
}

static void mention_files(const struct run *run, FILE *stream)
{
    const struct input_log *log = &run->plan.log;
    if (log->growing_files.count) {
        text_write_printable(stream, log->growing_files.names[0]);
        fputs(" is in SWMR mode; only the frames that were flushed when the run started are in "
              "the result.\n",
              stream);
    }
    if (run->sink->repeats_work)
        fputs(
            "The interrupted run was an earlier release's, whose method for this job has changed, "
            "so its work was done again.\n",
            stream);
    if (run->sink->wastes_space)
        fputs("The space of the result that this replaces is not used again; h5repack frees it.\n",
              stream);
}

/* An item that could not be read has the flag in all of its statuses. */
static size_t count_unreadable(const struct plan *plan, const struct flag_counts *flags)
{
    size_t per_item = output_bytes(&plan->result.outputs[plan->status_output]) / sizeof(uint16_t);
    return size_divide_up(flags->by_bit[__builtin_ctz(FLAG_UNREADABLE)], size_max(per_item, 1));
}

struct error *findings_write(struct run *run, const struct result_view *result)
{
    const struct plan *plan = &run->plan;
    const struct analysis *analysis = plan->job->analysis;
    struct run_report *report = run->report;
    size_t size = 0;
    FILE *stream = open_memstream(&report->findings, &size);
    if (!stream)
        return error_out_of_memory();
    struct error *error = outputs_count_flags(plan, run->sink, &run->pool, &report->flags);
    size_t announced = plan->log.warnings.texts.count;
    if (!error && analysis->summarise)
        error = analysis->summarise(plan->analysis.state, result, &report->flags, stream);
    run_announce_warnings(run, announced);
    mention_mask(plan, &report->flags, stream);
    mention_files(run, stream);
    /* The sums are of the last pass alone, and count an item for each of its tasks. */
    if ((plan->tasks_are_items && pass_has_all_items(&run->pass)) ||
        plan->result.outputs[plan->status_output].once)
        report->unreadable_items = (size_t)run->checkpoint.sums[plan->reduced_count];
    else
        report->unreadable_items = count_unreadable(plan, &report->flags);
    return fclose(stream) == 0 ? error : error_first(error, error_out_of_memory());
}
