/* The images of an OME-TIFF, and which pages of which files are their planes. */
#ifndef SLABCORR_FORMATS_TIFF_OME_H
#define SLABCORR_FORMATS_TIFF_OME_H

#include "formats/hyperstack.h"

/* A description that cannot be read leaves no images, and a problem. The contents may already have
 * a UUID, if the XML is from another file. */
struct error *ome_read(const char *xml, const char *file_name, struct picture_contents *contents);

#endif
