#include "analysis/common/blanks.h"

struct error *blank_finder_open(struct blank_finder *finder, const struct analysis_input *input,
                                const uint8_t *mask, struct workspace *workspace)
{
    finder->problem = (struct blank_problem){input->frame, input->stored_type};
    arena_reserve_constant(&workspace->arena, &finder->mask, mask,
                           shape_volume(input->frame.shape));
    return workspace_open_stage(workspace, STAGE_BLANK, &finder->problem, &finder->stage);
}

struct error *find_blank_frames(const struct blank_finder *finder, const struct batch *batch,
                                size_t skipped, size_t count, struct blank_outputs outputs)
{
    const struct blank_problem *problem = &finder->problem;
    struct shape frame = problem->frame.shape, one = {{1, 1, 1}};
    size_t pixels = shape_volume(frame);
    struct blank_arguments call = {
        .images = {{(const char *)batch->frames +
                        skipped * pixels * pixel_size(problem->frame.type),
                    (const char *)batch->stored_frames +
                        skipped * pixels * pixel_size(problem->stored_type),
                    pixels, block_at(&finder->mask, 0)}},
        .image_count = 1,
        .grid = {frame, frame, one},
        .nodes = {.shape = one},
        .item_count = count,
        .outputs = outputs,
    };
    return blank_run(finder->stage, batch->stream, &call);
}
