#include "plot/lettering.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const char replacement[] = "\xEF\xBF\xBD";

static bool is_drawable(const char *text, int length)
{
    uint32_t code = (unsigned char)text[0] & (length == 1 ? 0x7FU : 0x7FU >> length);
    for (int i = 1; i < length; i++)
        code = code << 6 | ((unsigned char)text[i] & 0x3FU);
    bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    bool is_noncharacter = (code & 0xFFFE) == 0xFFFE || (code >= 0xFDD0 && code <= 0xFDEF);
    return !is_control && !is_noncharacter;
}

char *lettering_clean(const char *text)
{
    char *clean = calloc(strlen(text) + 1, sizeof replacement);
    for (char *end = clean; clean && *text;) {
        int length = utf8_length(text);
        end = length && is_drawable(text, length) ? mempcpy(end, text, (size_t)length)
                                                  : stpcpy(end, replacement);
        text += int_max(length, 1);
    }
    return clean;
}

void lettering_write_svg(FILE *stream, struct spot at, struct lettering style, const char *text)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    fprintf(stream,
            "<text x=\"%.2f\" y=\"%.2f\" font-family=\"" LETTERING_FONT
            ", Helvetica, Arial, sans-serif\" font-size=\"%.3g\" fill=\"#%06x\" text-anchor=\"%s\"",
            at.x, at.y, style.size, (unsigned)style.colour, anchors[style.anchor]);
    if (style.is_bold)
        fputs(" font-weight=\"bold\"", stream);
    if (style.runs_upwards)
        fprintf(stream, " transform=\"rotate(-90 %.2f %.2f)\"", at.x, at.y);
    fputc('>', stream);
    for (; *text; text++)
        if (strchr("&<>", *text))
            fputs(*text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;", stream);
        else
            fputc(*text, stream);
    fputs("</text>\n", stream);
}
