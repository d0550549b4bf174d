#include "config.h"
#include "formats/pictures/picture.h"

#define TIFF_LIBRARY "libtiff (libtiff-dev or libtiff-devel)"

#ifdef HAVE_TIFF

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"
#include "base/text.h"
#include "formats/tiff/description.h"
#include "formats/tiff/ome.h"
#include "formats/tiff/tiff_page.h"
#include "formats/tiff/twin_directory.h"

struct tiff_file {
    TIFF *tiff;
    struct tiff_page page;
    bool is_imagej, is_tifffile;
    /* Past 4 GB ImageJ writes one directory, and the other pages right after its pixels. This
     * counts the pages of such a file, and is otherwise 0. */
    size_t bare_pages;
    struct twin_directory twin;
    bool has_twin;     /* so libtiff is behind */
    uint64_t landmark; /* an earlier directory, which a loop would return to */
};

/* The first since it was cleared. Before version 4.5, libtiff's handlers take no context. */
static _Thread_local struct short_text complaint;

PRINTF_LIKE(2, 0) static void note_error(const char *module, const char *format, va_list arguments)
{
    (void)module;
    if (!complaint.text[0])
        vsnprintf(complaint.text, sizeof complaint.text, format, arguments);
}

/* The JPEG and fax decoders make up the pixels that they cannot decode, and only warn. */
PRINTF_LIKE(2, 0)
static void note_warning(const char *module, const char *format, va_list arguments)
{
    if (module && (strcmp(module, "JPEGLib") == 0 || starts_with(module, "Fax")))
        note_error(module, format, arguments);
}

static void set_handlers(void)
{
    TIFFSetErrorHandler(note_error);
    TIFFSetWarningHandler(note_warning);
}

static struct error *refuse_damage(void)
{
    return error_refused("the file is truncated or corrupt (%s)",
                         complaint.text[0] ? complaint.text : "a part of it cannot be read");
}

static const char *description_of(TIFF *tiff)
{
    const char *description = NULL;
    return TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description) ? description : "";
}

/* The pages that ImageJ or tifffile says the file has, where they may lack directories. */
static size_t count_claimed_pages(const struct tiff_file *file)
{
    static const char images_key[] = "\nimages=", shape_key[] = "{\"shape\": [";
    const char *description = description_of(file->tiff);
    if (file->is_imagej && strstr(description, images_key))
        return strtoul(strstr(description, images_key) + strlen(images_key), NULL, 10);
    if (!starts_with(description, shape_key) || !strstr(description, "\"truncated\": true"))
        return 1;
    const char *cursor = description + strlen(shape_key);
    size_t bytes = pixel_size(file->page.form.type);
    for (size_t extent = 0; read_count(&cursor, &extent); take_separator(&cursor, ','))
        bytes = size_multiply(bytes, extent);
    return bytes / size_max(frame_form_bytes(file->page.form), 1);
}

static bool is_thumbnail(TIFF *tiff)
{
    uint32_t kind = 0;
    TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
    return kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
}

/* MetaMorph gives a stack one directory, with an entry for each plane in a tag of its own. */
static bool hides_planes(TIFF *tiff)
{
    enum { METAMORPH_PLANES = 33629 };
    const TIFFField *field = TIFFFindField(tiff, METAMORPH_PLANES, TIFF_ANY);
    uint32_t count = 0;
    void *entries = NULL;
    return field && TIFFFieldReadCount(field) == TIFF_VARIABLE2 &&
           TIFFGetField(tiff, METAMORPH_PLANES, &count, &entries) && count > 1;
}

static struct error *describe_page(struct picture *picture)
{
    struct tiff_file *file = picture->state;
    if (hides_planes(file->tiff))
        return error_refused("it is a MetaMorph stack; save it as a multi-page TIFF first");
    /* To both the numbers are the data, and a palette or inversion is only for display. Unless it
     * is told otherwise, tifffile calls the last of an array's four planes alpha. */
    struct tiff_reading reading = {file->is_imagej || file->is_tifffile, file->is_tifffile};
    struct error *error = tiff_page_describe(file->tiff, reading, &file->page);
    if (error)
        return error;
    picture->form = file->page.form;
    uint64_t address = tiff_page_plain_address(file->tiff, &file->page);
    picture->place = address ? (struct page_place){address, true,
                                                   TIFFIsByteSwapped(file->tiff) &&
                                                       pixel_size(picture->form.type) > 1}
                             : (struct page_place){TIFFCurrentDirOffset(file->tiff)};
    size_t end = address                    ? size_add(address, frame_form_bytes(picture->form))
                 : file->page.is_compressed ? tiff_page_end(file->tiff)
                                            : 0;
    return end > file->twin.file_size
               ? error_refused("the file is truncated; was it copied completely?")
               : NULL;
}

static bool follow_twin(struct picture *picture)
{
    struct tiff_file *file = picture->state;
    if (!picture->place.is_plain)
        return false;
    if (!file->has_twin) {
        file->twin.page_bytes = frame_form_bytes(picture->form);
        file->twin.strip_bytes = file->page.block_height * file->page.row_bytes;
        twin_directory_learn(&file->twin, TIFFCurrentDirOffset(file->tiff));
    }
    uint64_t address = twin_directory_follow(&file->twin);
    picture->place.address = address;
    file->has_twin |= address != 0;
    return address != 0;
}

/* libtiff cannot notice a loop through directories that it has not read. */
static bool has_looped(struct tiff_file *file, size_t page)
{
    bool is_back = file->twin.next == file->landmark;
    if (file->landmark == 0 || (page & (page - 1)) == 0)
        file->landmark = file->twin.next;
    return is_back;
}

static struct error *advance_tiff(struct picture *picture)
{
    struct tiff_file *file = picture->state;
    if (file->bare_pages) {
        picture->has_page = ++picture->page < file->bare_pages;
        picture->place.address += frame_form_bytes(picture->form);
        return NULL;
    }
    do {
        picture->has_page = file->has_twin ? file->twin.next != 0 : !TIFFLastDirectory(file->tiff);
        if (!picture->has_page)
            return NULL;
        picture->page++;
        if (file->has_twin && has_looped(file, picture->page))
            return error_refused("the file is corrupt (its pages go round in a loop)");
        if (follow_twin(picture))
            return NULL;
        complaint.text[0] = '\0';
        if (!(file->has_twin ? TIFFSetSubDirectory(file->tiff, file->twin.next)
                             : TIFFReadDirectory(file->tiff)))
            return refuse_damage();
        file->has_twin = picture->place.is_plain = false;
    } while (is_thumbnail(file->tiff));
    return describe_page(picture);
}

static struct error *seek_tiff(struct picture *picture)
{
    struct tiff_file *file = picture->state;
    complaint.text[0] = '\0';
    return TIFFSetSubDirectory(file->tiff, picture->place.address) ? describe_page(picture)
                                                                   : refuse_damage();
}

static struct error *find_bare_pages(struct picture *picture)
{
    struct tiff_file *file = picture->state;
    TIFF *tiff = file->tiff;
    const struct tiff_page *page = &file->page;
    size_t claimed = count_claimed_pages(file), bytes = frame_form_bytes(page->form);
    if (claimed < 2 || !TIFFLastDirectory(tiff) || page->is_compressed || TIFFIsTiled(tiff) ||
        page->row_bytes * page->form.height != bytes)
        return NULL;
    size_t start = TIFFGetStrileOffset(tiff, 0), end = size_add(start, bytes);
    size_t size = file->twin.file_size;
    /* A page that was split from a stack keeps the stack's description. */
    if (size == end || TIFFCurrentDirOffset(tiff) == size_round_up(end, 2))
        return NULL;
    if (size_add(start, size_multiply(claimed, bytes)) > size)
        return error_refused("the file is truncated: it is too short for the %zu images that its "
                             "description counts",
                             claimed);
    file->bare_pages = claimed;
    picture->place = (struct page_place){
        start, true, TIFFIsByteSwapped(tiff) && pixel_size(page->form.type) > 1};
    return NULL;
}

static TIFF *open_quietly(const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_handlers);
    complaint.text[0] = '\0';
    /* "m" maps nothing, so that memory in use does not grow with the file, and "c" leaves the
     * strips as the file has them. */
    return TIFFOpen(path, "rmc");
}

/* It is a companion file of XML, or another TIFF of the set. */
static struct error *read_metadata_file(struct picture *picture)
{
    struct picture_contents *contents = &picture->contents;
    char *folder = path_folder(picture->path), *text = NULL;
    char *path = folder ? path_join(folder, contents->metadata_file) : NULL;
    free(folder);
    if (!path)
        return error_out_of_memory();
    TIFF *tiff = kind_by_contents(path) == KIND_TIFF ? open_quietly(path) : NULL;
    struct error *unread = tiff ? NULL : file_read_text(path, LIMIT_METADATA_BYTES, &text);
    struct error *error = NULL;
    if (unread)
        contents->problem = format_short("%s", unread->message);
    else
        error =
            ome_read(tiff ? description_of(tiff) : text, path_base_name(picture->path), contents);
    if (!error && !unread && picture->log)
        error = name_list_take(&picture->log->files, strdup(path));
    if (tiff)
        TIFFClose(tiff);
    error_free(unread);
    free(text);
    free(path);
    return error;
}

static struct error *read_description(struct picture *picture)
{
    struct tiff_file *file = picture->state;
    float x = 0, y = 0;
    uint32_t height = 0, width = 0;
    uint16_t samples = 1;
    const char *software = "";
    TIFFGetField(file->tiff, TIFFTAG_XRESOLUTION, &x);
    TIFFGetField(file->tiff, TIFFTAG_YRESOLUTION, &y);
    TIFFGetField(file->tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(file->tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(file->tiff, TIFFTAG_SAMPLESPERPIXEL, &samples);
    TIFFGetField(file->tiff, TIFFTAG_SOFTWARE, &software);
    struct tiff_description description = {description_of(file->tiff),
                                           path_base_name(picture->path),
                                           {y, x},
                                           size_multiply((size_t)height * width, samples)};
    enum tiff_writer writer = description_writer(description.text);
    file->is_imagej = writer == WRITER_IMAGEJ;
    file->is_tifffile = writer == WRITER_TIFFFILE || starts_with(software, "tifffile");
    if (!picture->wants_contents)
        return NULL;
    struct error *error = description_read(&description, &picture->contents);
    return error || !picture->contents.metadata_file || picture->contents.image_count
               ? error
               : read_metadata_file(picture);
}

static struct error *open_tiff(struct picture *picture)
{
    struct tiff_file *file = picture->state = calloc(1, sizeof *file);
    if (!file)
        return error_out_of_memory();
    file->tiff = open_quietly(picture->path);
    if (!file->tiff)
        return refuse_damage();
    file->twin = (struct twin_directory){TIFFFileno(file->tiff), TIFFIsBigTIFF(file->tiff),
                                         TIFFIsBigEndian(file->tiff),
                                         TIFFGetSizeProc(file->tiff)(TIFFClientdata(file->tiff))};
    struct error *error = read_description(picture);
    if (error)
        return error;
    if (!is_thumbnail(file->tiff)) {
        error = describe_page(picture);
        return error ? error : find_bare_pages(picture);
    }
    error = advance_tiff(picture);
    return error || picture->has_page ? error : error_refused("the file has only thumbnails");
}

static struct error *read_block(const struct tiff_file *file, uint32_t top, uint32_t left,
                                uint16_t plane, uint8_t *block, uint8_t *pixels)
{
    TIFF *tiff = file->tiff;
    const struct tiff_page *page = &file->page;
    const struct frame_form *form = &page->form;
    size_t rows = size_min(page->block_height, form->height - top);
    tmsize_t room = (tmsize_t)(page->block_height * page->row_bytes);
    tmsize_t bytes =
        TIFFIsTiled(tiff)
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block, room)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block, room);
    if (bytes < (tmsize_t)(rows * page->row_bytes) || complaint.text[0])
        return refuse_damage();
    size_t pixel_bytes = form->channels * pixel_size(form->type);
    for (size_t row = 0; row < rows; row++)
        tiff_samples_convert(&page->samples, form, block + row * page->row_bytes,
                             size_min(page->block_width, form->width - left), plane,
                             pixels + ((top + row) * form->width + left) * pixel_bytes);
    return NULL;
}

static struct error *read_tiff(struct picture *picture, void *pixels)
{
    const struct tiff_file *file = picture->state;
    const struct tiff_page *page = &file->page;
    complaint.text[0] = '\0';
    uint8_t *block = calloc(page->block_height, page->row_bytes);
    struct error *error = block ? NULL : error_out_of_memory();
    for (size_t plane = 0; !error && plane < page->planes; plane++)
        for (size_t top = 0; !error && top < page->form.height; top += page->block_height)
            for (size_t left = 0; !error && left < page->form.width; left += page->block_width)
                error =
                    read_block(file, (uint32_t)top, (uint32_t)left, (uint16_t)plane, block, pixels);
    free(block);
    return error;
}

static void close_tiff(struct picture *picture)
{
    struct tiff_file *file = picture->state;
    if (file->tiff)
        TIFFClose(file->tiff);
    free(file);
}

const struct picture_format picture_tiff = {TIFF_LIBRARY, open_tiff,    read_tiff,
                                            close_tiff,   advance_tiff, seek_tiff};

#else

const struct picture_format picture_tiff = {TIFF_LIBRARY};

#endif
