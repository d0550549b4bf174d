#include "formats/hdf5/abilities.h"

#include "codec/codec.h"
#include "formats/hdf5/hdf5.h"

struct short_text hdf5_version(void)
{
    unsigned major = 0, minor = 0, release = 0;
    hdf5_lock();
    H5get_libversion(&major, &minor, &release);
    hdf5_unlock();
    return format_short("%u.%u.%u", major, minor, release);
}

const char *built_in_codec(size_t index)
{
    return codecs[index].name;
}
