#include "io/strided_copy.h"

#include <string.h>

#include "base/simd.h"
#include "base/size.h"

/* A transposition goes in strips this wide, so that the lines that it gathers from stay cached. */
enum { STRIP_BYTES = 64 };

void strided_copy_simplify(struct strided_copy *copy)
{
    struct copy_axis *axes = copy->axes;
    int kept = 0;
    for (int i = 0; i < copy->rank; i++) {
        struct copy_axis axis = axes[i];
        if (axis.count == 1)
            continue;
        int place = kept++;
        for (; place > 0 && axes[place - 1].to_stride < axis.to_stride; place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    if (kept == 0)
        axes[kept++] = (struct copy_axis){1, copy->element, copy->element};

    copy->rank = 1;
    for (int i = 1; i < kept; i++) {
        struct copy_axis inner = axes[i];
        struct copy_axis *outer = &axes[copy->rank - 1];
        if (outer->from_stride == inner.from_stride * inner.count &&
            outer->to_stride == inner.to_stride * inner.count)
            *outer =
                (struct copy_axis){outer->count * inner.count, inner.from_stride, inner.to_stride};
        else
            axes[copy->rank++] = inner;
    }
}

static bool is_run(struct copy_axis axis, size_t element)
{
    return axis.from_stride == element && axis.to_stride == element;
}

bool strided_copy_is_plain(const struct strided_copy *copy)
{
    return copy->rank == 1 && is_run(copy->axes[0], copy->element);
}

size_t strided_copy_reach(const struct strided_copy *copy)
{
    size_t reach = copy->element;
    for (int i = 0; i < copy->rank; i++)
        reach += (copy->axes[i].count - 1) * copy->axes[i].from_stride;
    return reach;
}

SHARED_INLINE void gather(struct copy_axis outer, struct copy_axis inner, size_t element,
                          const uint8_t *restrict from, uint8_t *restrict to)
{
    size_t strip = outer.from_stride < inner.from_stride ? STRIP_BYTES / element : inner.count;
    for (size_t begin = 0; begin < inner.count; begin += strip) {
        size_t end = size_min(begin + strip, inner.count);
        for (size_t i = 0; i < outer.count; i++)
#pragma GCC unroll 8
            for (size_t j = begin; j < end; j++)
                memcpy(to + i * outer.to_stride + j * inner.to_stride,
                       from + i * outer.from_stride + j * inner.from_stride, element);
    }
}

static void copy_plane(struct copy_axis outer, struct copy_axis inner, size_t element,
                       const uint8_t *from, uint8_t *to)
{
    if (is_run(inner, element))
        for (size_t i = 0; i < outer.count; i++)
            memcpy(to + i * outer.to_stride, from + i * outer.from_stride, inner.count * element);
    else if (element == 1)
        gather(outer, inner, 1, from, to);
    else if (element == 2)
        gather(outer, inner, 2, from, to);
    else if (element == 4)
        gather(outer, inner, 4, from, to);
    else
        gather(outer, inner, 8, from, to);
}

void strided_copy_run(const struct strided_copy *copy, const uint8_t *from, uint8_t *to)
{
    /* A plane is the destination's fastest axis with the source's fastest of the others. */
    struct copy_axis axes[LIMIT_DATASET_AXES] = {{0}};
    int others = copy->rank - 1;
    int fastest = 0;
    for (int i = 0; i < others; i++) {
        axes[i] = copy->axes[i];
        fastest = axes[i].from_stride < axes[fastest].from_stride ? i : fastest;
    }
    struct copy_axis outer = {1, 0, 0};
    if (others > 0) {
        outer = axes[fastest];
        axes[fastest].count = 1;
    }

    size_t planes = 1;
    for (int i = 0; i < others; i++)
        planes *= axes[i].count;
    for (size_t plane = 0; plane < planes; plane++) {
        size_t from_offset = 0, to_offset = 0, rest = plane;
        for (int i = others - 1; i >= 0; i--) {
            from_offset += rest % axes[i].count * axes[i].from_stride;
            to_offset += rest % axes[i].count * axes[i].to_stride;
            rest /= axes[i].count;
        }
        copy_plane(outer, copy->axes[others], copy->element, from + from_offset, to + to_offset);
    }
}

SHARED_INLINE void reverse_each(uint8_t *data, size_t bytes, size_t element)
{
    for (size_t first = 0; first < bytes; first += element) {
        uint8_t reversed[sizeof(uint64_t)];
        for (size_t i = 0; i < element; i++)
            reversed[i] = data[first + element - 1 - i];
        for (size_t i = 0; i < element; i++)
            data[first + i] = reversed[i];
    }
}

SIMD_CLONES void swap_byte_order(uint8_t *data, size_t bytes, size_t element)
{
    if (element == 2)
        reverse_each(data, bytes, 2);
    else if (element == 4)
        reverse_each(data, bytes, 4);
    else if (element == 8)
        reverse_each(data, bytes, 8);
}
