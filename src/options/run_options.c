#include "options/run_options.h"

#include "base/file.h"
#include "engine/job.h"

static struct error *parse_axes(const struct option_spec *option, const char *text,
                                void *destination)
{
    (void)option;
    *(const char **)destination = is_word(text, "auto") ? NULL : text;
    if (are_axis_letters(text) || is_word(text, "auto"))
        return NULL;
    return error_refused("'%s' must have y and x once, z and c at most once, and otherwise only t",
                         text);
}

static struct error *parse_channel(const struct option_spec *option, const char *text,
                                   void *destination)
{
    struct channel_choice *choice = destination;
    *choice = (struct channel_choice){.given = !is_word(text, "none")};
    return choice->given ? parse_count(option, text, &choice->index) : NULL;
}

/* Either end may be left out. */
static bool read_range(const char **cursor, struct range *range)
{
    *range = (struct range){0, OPEN_END, 1};
    read_count(cursor, &range->begin);
    if (!take_separator(cursor, ':'))
        return false;
    bool has_end = read_count(cursor, &range->end);
    return range->begin < range->end && !(has_end && range->end == OPEN_END);
}

static struct error *parse_frames(const struct option_spec *option, const char *text,
                                  void *destination)
{
    (void)option;
    struct frame_choice *choice = destination;
    *choice = (struct frame_choice){.given = !is_word(text, "all")};
    if (!choice->given)
        return NULL;
    const char *cursor = text;
    bool valid = read_range(&cursor, &choice->range);
    if (valid && take_separator(&cursor, ':'))
        read_count(&cursor, &choice->range.step);
    if (valid && !*cursor && choice->range.step > 0)
        return NULL;
    return error_refused("'%s' is not A:B or A:B:STEP, with A below B, as in 0:100:2", text);
}

static struct error *parse_region(const struct option_spec *option, const char *text,
                                  void *destination)
{
    (void)option;
    struct region_choice *choice = destination;
    *choice = (struct region_choice){0};
    if (is_word(text, "all"))
        return NULL;
    const char *cursor = text;
    bool valid = true;
    do {
        valid = choice->count < AXIS_COUNT && read_range(&cursor, &choice->ranges[choice->count]);
        choice->count++;
    } while (valid && take_separator(&cursor, ','));
    if (valid && !*cursor && choice->count >= 2)
        return NULL;
    return error_refused("'%s' is not Y0:Y1,X0:X1 (or Z0:Z1 before them), each start below its end",
                         text);
}

static struct error *parse_scan(const struct option_spec *option, const char *text,
                                void *destination)
{
    (void)option;
    struct scan_choice *choice = destination;
    *choice = (struct scan_choice){.count = is_word(text, "none") ? 0 : 2};
    const char *cursor = text;
    if (choice->count == 0 ||
        (read_count(&cursor, &choice->extents[0]) && take_separator(&cursor, 'x') &&
         read_count(&cursor, &choice->extents[1]) && !*cursor))
        return NULL;
    return error_refused("'%s' is not YxX, as in 128x256", text);
}

static bool read_device(const char **cursor, struct device_choice *choice)
{
    bool all = after_word(*cursor, "all") != NULL;
    if (all || after_word(*cursor, "cpu")) {
        *(all ? &choice->all_gpus : &choice->cpu) = true;
        *cursor += 3;
        return true;
    }
    size_t ordinal = 0;
    if (!read_count(cursor, &ordinal) || ordinal > INT32_MAX || choice->gpu_count == LIMIT_DEVICES)
        return false;
    choice->gpus[choice->gpu_count++] = (int)ordinal;
    return true;
}

static struct error *parse_devices(const struct option_spec *option, const char *text,
                                   void *destination)
{
    (void)option;
    struct device_choice *choice = destination;
    *choice = (struct device_choice){0};
    if (is_word(text, "auto"))
        return NULL;
    const char *cursor = text;
    bool valid = true;
    do
        valid = read_device(&cursor, choice);
    while (valid && take_separator(&cursor, ','));
    if (valid && !*cursor)
        return NULL;
    return error_refused("'%s' is not auto, or a list of all, cpu and up to %d GPU numbers", text,
                         LIMIT_DEVICES);
}

static bool always(const char *text)
{
    (void)text;
    return true;
}

static bool stats_name_file(const char *text)
{
    return is_not_keyword(text) && !means_standard_output(text);
}

#define AT(field) offsetof(struct run_settings, field)

const struct option_spec input_options[] = {
    {"input", "INPUT", NULL, parse_text, AT(input), .positional = true, .repeats = true,
     .names_file = always,
     .help = "An HDF5, TIFF, MRC, npy, PNG, JPEG or BMP file, or a Zarr store; FILE:/path, for an "
             "array or a group in it, or FILE:/N for one of several OME images; or a folder, a "
             "quoted glob or several files of one frame each, joined in natural order. An IMAGE is "
             "named likewise"},
    {"axes", "LETTERS", "auto", parse_axes, AT(selection.axes),
     .help =
         "One of t, z, y, x and c for each axis: tzyx for volumes, yxt for frames last, tyxc "
         "for colour. By default those that the file names, or else the last two are the image"},
    {"channel", "N", "none", parse_channel, AT(selection.channel), .most = INT32_MAX,
     .help = "The channel to use, from 0"},
    {"frames", "A:B[:STEP]", "all", parse_frames, AT(selection.frames),
     .help = "The frames from A up to but not including B, with all leading axes flattened"},
    {"roi", "Y0:Y1,X0:X1", "all", parse_region, AT(selection.region),
     .help = "The part of each frame to use. Positions stay those of the whole frame"},
    {"scan-shape", "YxX", "none", parse_scan, AT(selection.scan),
     .help = "Gives a flat stack, and so its results, two leading axes"},
    {"mask", "IMAGE", "none", parse_text, AT(mask), .names_file = is_not_keyword,
     .help = "Pixels that are nonzero in this image are ignored. flow also takes a stack with the "
             "input's shape, one mask a frame"},
    {"detector-mask", "auto|none", "auto", parse_choice, AT(detector_mask),
     .help = "With auto, the input's own file says which pixels are invalid: by its detector's "
             "masks and limits, and by the gaps of a virtual dataset"},
    {"dark", "IMAGE", "none", parse_text, AT(dark), .names_file = is_not_keyword,
     .help = "Subtracted from every frame. A stack is averaged"},
    {"flat", "IMAGE", "none", parse_text, AT(flat), .names_file = is_not_keyword,
     .help = "Every frame becomes (frame - dark) / (flat - dark). A stack is averaged"},
    {"on-bad-chunk", "fail|skip", "fail", parse_choice, AT(on_bad_chunk), .role = ROLE_MACHINE,
     .help = "With skip, frames that cannot be read are flagged in status, and the run goes on"},
    {0},
};

const struct option_spec output_options[] = {
    {"output", "FILE[:/group]", "auto", parse_text, AT(output), .letter = 'o', .role = ROLE_MACHINE,
     .names_file = is_not_keyword,
     .help = "The result. By default NAME.ANALYSIS.h5 in the working folder. With a group, FILE "
             "may exist and may be the input. With --each, the folder of the results"},
    {"overwrite", NULL, "false", parse_switch, AT(overwrite), .role = ROLE_ONE_RUN,
     .help = "Replace an existing result, once the new one is complete"},
    {"resume", NULL, "false", parse_switch, AT(resume), .role = ROLE_ONE_RUN,
     .help =
         "Go on with an interrupted run; start if there is none, and do nothing if it is finished"},
    {"stats", "FILE", "none", parse_text, AT(stats), .role = ROLE_ONE_RUN,
     .names_file = stats_name_file,
     .help = "Write the count of each flag, the warnings, the time of each stage and the share of "
             "each device to this file, as JSON; - is standard output"},
    {"trace", "FILE", "none", parse_text, AT(trace), .role = ROLE_ONE_RUN,
     .names_file = is_not_keyword,
     .help = "Write when each batch was copied and computed to this file, for a trace viewer"},
    {"quiet", NULL, "false", parse_switch, AT(quiet), .letter = 'q', .role = ROLE_MACHINE,
     .help = "No progress and no summary"},
    {0},
};

const struct option_spec machine_options[] = {
    {"devices", "LIST", "auto", parse_devices, AT(devices), .role = ROLE_MACHINE,
     .help = "GPU numbers, all and cpu, as in 0,2 or all,cpu; 0,0 is two workers on one card. By "
             "default every GPU, or else the CPU"},
    {"threads", "N", "auto", parse_auto_count, AT(threads), .role = ROLE_MACHINE, .least = 1,
     .most = LIMIT_THREADS, .help = "Threads in all, for reading and computing"},
    {"streams", "N", "auto", parse_auto_count, AT(streams), .role = ROLE_MACHINE, .least = 1,
     .most = LIMIT_STREAMS, .help = "Batches that each GPU has under way at once"},
    {"batch", "N", "auto", parse_auto_count, AT(batch), .role = ROLE_MACHINE, .least = 1,
     .most = LIMIT_BATCH, .help = "Frames, or pairs, that a device takes at once"},
    {"memory", "SIZE", "auto", parse_bytes, AT(memory), .role = ROLE_MACHINE,
     .help = "The most memory for each device's buffers, as in 2G"},
    {"transfer", "pinned|pageable|mapped", "pinned", parse_choice, AT(transfer),
     .role = ROLE_MACHINE,
     .help = "How frames reach a GPU. With mapped, its kernels read host memory directly"},
    {"no-affinity", NULL, "false", parse_switch, AT(no_affinity), .role = ROLE_MACHINE,
     .help = "Do not keep each GPU's threads and buffers on its NUMA node"},
    {0},
};
