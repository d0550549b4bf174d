/* The size and type of a 2-D frame whose channels lie side by side. */
#ifndef SLABCORR_FORMATS_FRAME_FORM_H
#define SLABCORR_FORMATS_FRAME_FORM_H

#include "base/pixel.h"
#include "base/text.h"

struct frame_form {
    enum pixel_type type;
    size_t height, width, channels;
};

static inline size_t frame_form_bytes(struct frame_form form)
{
    return size_multiply(size_multiply(form.height, form.width),
                         form.channels * pixel_size(form.type));
}

static inline struct short_text frame_form_describe(struct frame_form form)
{
    size_t extents[] = {form.height, form.width, form.channels};
    return format_short("%s %s", format_extents(extents, form.channels > 1 ? 3 : 2).text,
                        pixel_type_name(form.type));
}

static inline bool frame_form_equal(struct frame_form a, struct frame_form b)
{
    return a.type == b.type && a.height == b.height && a.width == b.width &&
           a.channels == b.channels;
}

#endif
