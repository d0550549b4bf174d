#ifndef SLABCORR_FORMATS_HDF5_CODEC_PLUGINS_H
#define SLABCORR_FORMATS_HDF5_CODEC_PLUGINS_H

/* Lends the built-in decoders to HDF5, so that its own reads need no installed plugin either.
 * A filter that it has already is left in place. */
void codec_plugins_register(void);

void codec_plugins_withdraw(void);

#endif
