// A column of an image, for a thread that walks down it.
#ifndef SLABCORR_KERNELS_PIXEL_COLUMN_CUH
#define SLABCORR_KERNELS_PIXEL_COLUMN_CUH

#include <cstddef>
#include <type_traits>

// With its pitch in bytes and in 32 bits, a row's address takes half of the instructions.
template <typename Pixel> class pixel_column
{
  public:
    __device__ pixel_column(Pixel *top, int width)
        : top(top), pitch(width * static_cast<unsigned>(sizeof(Pixel)))
    {
    }

    __device__ Pixel &operator[](unsigned row) const
    {
        using Byte = std::conditional_t<std::is_const_v<Pixel>, const char, char>;
        return *reinterpret_cast<Pixel *>(reinterpret_cast<Byte *>(top) +
                                          static_cast<size_t>(row) * pitch);
    }

  private:
    Pixel *top;
    unsigned pitch;
};

#endif
