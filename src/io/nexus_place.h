/* Where an input describes its experiment, after NeXus. */
#ifndef SLABCORR_IO_NEXUS_PLACE_H
#define SLABCORR_IO_NEXUS_PLACE_H

/* Any may be NULL, or 0. */
struct nexus_place {
    char *file, *entry, *detector;
    double frame_seconds; /* NaN if it is stated, but not as one time */
};

#endif
