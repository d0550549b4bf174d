#include "base/strided_copy.h"

#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/simd.h"
#include "base/size.h"

/* A transposition goes in strips this wide, so that the lines that it gathers from stay cached. */
enum { STRIP_BYTES = 64, VECTOR_BYTES = 16 };

/* The processor does not fetch ahead for rows this far apart, since they soon leave the page. */
enum { FAR_STRIDE_BYTES = 256, ROWS_AHEAD = 16 };

SHARED_INLINE ptrdiff_t strides(size_t count, ptrdiff_t stride)
{
    return (ptrdiff_t)count * stride;
}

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
        if (outer->from_stride == strides(inner.count, inner.from_stride) &&
            outer->to_stride == inner.to_stride * inner.count)
            *outer =
                (struct copy_axis){outer->count * inner.count, inner.from_stride, inner.to_stride};
        else
            axes[copy->rank++] = inner;
    }
}

static bool is_run(struct copy_axis axis, size_t element)
{
    return axis.from_stride == (ptrdiff_t)element && axis.to_stride == element;
}

bool strided_copy_is_plain(const struct strided_copy *copy)
{
    return copy->rank == 1 && is_run(copy->axes[0], copy->element);
}

size_t strided_copy_reach(const struct strided_copy *copy)
{
    size_t reach = copy->element;
    for (int i = 0; i < copy->rank; i++)
        reach += (copy->axes[i].count - 1) * (size_t)copy->axes[i].from_stride;
    return reach;
}

SHARED_INLINE void gather(struct copy_axis outer, struct copy_axis inner, size_t element,
                          const uint8_t *restrict from, uint8_t *restrict to)
{
    size_t strip =
        labs(outer.from_stride) < labs(inner.from_stride) ? STRIP_BYTES / element : inner.count;
    for (size_t begin = 0; begin < inner.count; begin += strip) {
        size_t end = size_min(begin + strip, inner.count);
        for (size_t i = 0; i < outer.count; i++)
#pragma GCC unroll 8
            for (size_t j = begin; j < end; j++)
                memcpy(to + i * outer.to_stride + j * inner.to_stride,
                       from + strides(i, outer.from_stride) + strides(j, inner.from_stride),
                       element);
    }
}

#ifdef __SSE2__
SHARED_INLINE void interleave(__m128i a, __m128i b, size_t element, __m128i halves[2])
{
    halves[0] = element == 1   ? _mm_unpacklo_epi8(a, b)
                : element == 2 ? _mm_unpacklo_epi16(a, b)
                : element == 4 ? _mm_unpacklo_epi32(a, b)
                               : _mm_unpacklo_epi64(a, b);
    halves[1] = element == 1   ? _mm_unpackhi_epi8(a, b)
                : element == 2 ? _mm_unpackhi_epi16(a, b)
                : element == 4 ? _mm_unpackhi_epi32(a, b)
                               : _mm_unpackhi_epi64(a, b);
}

/* A square whose rows are one vector each. Interleaving its halves log2(side) times transposes it.
 */
SHARED_INLINE void transpose_tile(const uint8_t *from, ptrdiff_t from_stride, uint8_t *to,
                                  size_t to_stride, size_t element)
{
    size_t side = VECTOR_BYTES / element;
    __m128i rows[VECTOR_BYTES], mixed[VECTOR_BYTES];
#pragma GCC unroll 16
    for (size_t i = 0; i < side; i++)
        rows[i] = _mm_loadu_si128((const __m128i *)(from + strides(i, from_stride)));
#pragma GCC unroll 4
    for (size_t round = 1; round < side; round *= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < side / 2; i++)
            interleave(rows[i], rows[i + side / 2], element, mixed + 2 * i);
#pragma GCC unroll 16
        for (size_t i = 0; i < side; i++)
            rows[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < side; i++)
        _mm_storeu_si128((__m128i *)(to + i * to_stride), rows[i]);
}
#else
SHARED_INLINE void transpose_tile(const uint8_t *from, ptrdiff_t from_stride, uint8_t *to,
                                  size_t to_stride, size_t element)
{
    size_t side = VECTOR_BYTES / element;
    gather((struct copy_axis){side, element, to_stride},
           (struct copy_axis){side, from_stride, element}, element, from, to);
}
#endif

/* Takes what it can in whole tiles, and gathers the margins. */
SHARED_INLINE void rearrange(struct copy_axis outer, struct copy_axis inner, size_t element,
                             const uint8_t *from, uint8_t *to)
{
    size_t side = VECTOR_BYTES / element;
    bool transposes = outer.from_stride == (ptrdiff_t)element && inner.to_stride == element;
    size_t rows = transposes ? outer.count / side * side : 0;
    size_t columns = inner.count / side * side;
    for (size_t begin = 0; rows > 0 && begin < columns; begin += STRIP_BYTES / element) {
        size_t end = size_min(begin + STRIP_BYTES / element, columns);
        for (size_t i = 0; i < rows; i += side)
            for (size_t j = begin; j < end; j += side)
                transpose_tile(from + i * element + strides(j, inner.from_stride),
                               inner.from_stride, to + i * outer.to_stride + j * element,
                               outer.to_stride, element);
    }
    if (rows > 0 && columns < inner.count)
        gather((struct copy_axis){rows, outer.from_stride, outer.to_stride},
               (struct copy_axis){inner.count - columns, inner.from_stride, inner.to_stride},
               element, from + strides(columns, inner.from_stride), to + columns * element);
    outer.count -= rows;
    if (outer.count > 0)
        gather(outer, inner, element, from + strides(rows, outer.from_stride),
               to + rows * outer.to_stride);
}

/* The last vector may overlap the one before. */
SHARED_INLINE void copy_short_rows(struct copy_axis rows, size_t bytes, const uint8_t *from,
                                   uint8_t *to)
{
    size_t fetched = rows.from_stride >= FAR_STRIDE_BYTES ? rows.count : 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < rows.count; i++) {
        const uint8_t *from_row = from + strides(i, rows.from_stride);
        uint8_t *to_row = to + i * rows.to_stride;
        if (i + ROWS_AHEAD < fetched) {
            __builtin_prefetch(from_row + strides(ROWS_AHEAD, rows.from_stride));
            __builtin_prefetch(from_row + strides(ROWS_AHEAD, rows.from_stride) + bytes - 1);
        }
        for (size_t done = 0; done < bytes; done += VECTOR_BYTES) {
            size_t at = size_min(done, bytes - VECTOR_BYTES);
            memcpy(to_row + at, from_row + at, VECTOR_BYTES);
        }
    }
}

SHARED_INLINE void copy_short_planes(struct copy_axis planes, struct copy_axis rows, size_t bytes,
                                     const uint8_t *from, uint8_t *to)
{
    for (size_t i = 0; i < planes.count; i++)
        copy_short_rows(rows, bytes, from + strides(i, planes.from_stride),
                        to + i * planes.to_stride);
}

static void copy_plane(struct copy_axis outer, struct copy_axis inner, size_t element,
                       const uint8_t *from, uint8_t *to)
{
    if (is_run(inner, element))
        for (size_t i = 0; i < outer.count; i++)
            memcpy(to + i * outer.to_stride, from + strides(i, outer.from_stride),
                   inner.count * element);
    else if (element == 1)
        rearrange(outer, inner, 1, from, to);
    else if (element == 2)
        rearrange(outer, inner, 2, from, to);
    else if (element == 4)
        rearrange(outer, inner, 4, from, to);
    else
        rearrange(outer, inner, 8, from, to);
}

/* A call of memcpy costs more than a short row does, and one of copy_plane more than a few. */
static void copy_planes(struct copy_axis planes, struct copy_axis outer, struct copy_axis inner,
                        size_t element, const uint8_t *from, uint8_t *to)
{
    size_t run = is_run(inner, element) ? inner.count * element : 0;
    if (run == VECTOR_BYTES)
        copy_short_planes(planes, outer, VECTOR_BYTES, from, to);
    else if (run == STRIP_BYTES)
        copy_short_planes(planes, outer, STRIP_BYTES, from, to);
    else if (run > VECTOR_BYTES && run <= 2 * STRIP_BYTES)
        copy_short_planes(planes, outer, run, from, to);
    else
        for (size_t i = 0; i < planes.count; i++)
            copy_plane(outer, inner, element, from + strides(i, planes.from_stride),
                       to + i * planes.to_stride);
}

void strided_copy_run(const struct strided_copy *copy, const uint8_t *from, uint8_t *to)
{
    /* A plane is the destination's fastest axis with the source's fastest of the others. */
    struct copy_axis axes[LIMIT_DATASET_AXES] = {{0}};
    int others = copy->rank - 1;
    int fastest = 0;
    for (int i = 0; i < others; i++) {
        axes[i] = copy->axes[i];
        fastest = labs(axes[i].from_stride) < labs(axes[fastest].from_stride) ? i : fastest;
    }
    struct copy_axis outer = {1, 0, 0};
    if (others > 0) {
        outer = axes[fastest];
        axes[fastest].count = 1;
    }
    struct copy_axis planes = {1, 0, 0};
    for (int i = others - 1; i >= 0 && planes.count == 1; i--) {
        planes = axes[i];
        axes[i].count = 1;
    }

    size_t at[LIMIT_DATASET_AXES] = {0};
    ptrdiff_t from_offset = 0;
    size_t to_offset = 0;
    for (int axis = 0; axis >= 0;) {
        copy_planes(planes, outer, copy->axes[others], copy->element, from + from_offset,
                    to + to_offset);
        for (axis = others - 1; axis >= 0; axis--) {
            from_offset += axes[axis].from_stride;
            to_offset += axes[axis].to_stride;
            if (++at[axis] < axes[axis].count)
                break;
            from_offset -= strides(at[axis], axes[axis].from_stride);
            to_offset -= at[axis] * axes[axis].to_stride;
            at[axis] = 0;
        }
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
