AC_PREREQ([2.69])
AC_INIT([slabcorr], [0.1.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

: "${CFLAGS=-g -O3}"
AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
AC_SYS_LARGEFILE
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing])])

AC_OPENMP
AS_IF([test "$ac_cv_prog_c_openmp" = unsupported || test "$enable_openmp" = no],
      [AC_MSG_ERROR([$CC has no OpenMP; with clang, install libomp-dev])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2"
WARNING_CFLAGS="$WARNING_CFLAGS -Wno-missing-field-initializers"
WARNING_NVCCFLAGS="-Xcompiler=-Wall,-Wextra"
AS_IF([test "$enable_werror" = yes],
      [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"
       WARNING_NVCCFLAGS="$WARNING_NVCCFLAGS,-Werror --Werror=all-warnings"])
AC_SUBST([WARNING_CFLAGS])
AC_SUBST([WARNING_NVCCFLAGS])

AC_CACHE_CHECK([which instruction sets functions can be cloned for], [slabcorr_cv_target_clones],
  [for slabcorr_cv_target_clones in '"arch=x86-64-v4", "arch=x86-64-v3"' '"avx2"' none; do
     AC_LINK_IFELSE([AC_LANG_PROGRAM(
       [[#ifdef __clang__
         #error clang cannot call a cloned function from another file
         #endif
         __attribute__((target_clones($slabcorr_cv_target_clones, "default")))
         int zero(void) { return 0; }]],
       [[return zero();]])], [break])
   done])
AS_CASE([$slabcorr_cv_target_clones],
        [none], [simd_summary="the compiler's default"],
        [*v4*], [simd_summary="AVX-512 or AVX2 where the processor has it"],
        [simd_summary="AVX2 where the processor has it"])
AS_IF([test "$slabcorr_cv_target_clones" != none],
      [AC_DEFINE_UNQUOTED([TARGET_CLONES], [$slabcorr_cv_target_clones, "default"],
                          [The instruction sets that inner loops are compiled for.])])

AS_CASE([$CPPFLAGS], [*-DWITHOUT_CLONES*], [clones=none], [clones=$slabcorr_cv_target_clones])
AM_CONDITIONAL([HAVE_CLONES], [test "$clones" != none])

hdf5_summary=${HDF5_LIBS:-$($PKG_CONFIG --modversion hdf5 2>/dev/null)}
SLABCORR_REQUIRE([HDF5], [hdf5 >= 1.10.7], [libhdf5-dev])
SLABCORR_REQUIRE([FFTW], [fftw3 fftw3f], [libfftw3-dev])
SLABCORR_REQUIRE([INIH], [inih], [libinih-dev])
SLABCORR_REQUIRE([JANSSON], [jansson], [libjansson-dev])
AC_CHECK_HEADER([dlpack/dlpack.h], [],
  [AC_MSG_ERROR([cannot find dlpack/dlpack.h: install libdlpack-dev, or add its folder to CPPFLAGS])])

SLABCORR_CODEC([LIBDEFLATE], [libdeflate], [libdeflate])
SLABCORR_CODEC([LZ4], [lz4], [liblz4])
SLABCORR_CODEC([ZSTD], [zstd], [libzstd])
SLABCORR_CODEC([BLOSC], [blosc], [blosc])
SLABCORR_CODEC([LZF], [lzf], [liblzf])
SLABCORR_OPTIONAL([ISAL], [isal], [libisal], [the crc32c of Zarr], [codecs])
SLABCORR_OPTIONAL([TIFF], [tiff], [libtiff-4], [reading TIFF files], [pictures])
SLABCORR_OPTIONAL([EXPAT], [expat], [expat], [the axes of OME-TIFF files], [pictures])
SLABCORR_OPTIONAL([PNG], [png], [libpng], [reading PNG files], [pictures])
SLABCORR_OPTIONAL([JPEG], [jpeg], [libjpeg], [reading JPEG files], [pictures])
SLABCORR_OPTIONAL([STB], [stb], [stb], [reading BMP files], [pictures])
SLABCORR_OPTIONAL([CAIRO], [cairo], [cairo cairo-svg], [slabcorr plot], [pictures])
AC_SUBST([OPTIONAL_CFLAGS])
AC_SUBST([OPTIONAL_LIBS])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka="no (make check needs it)"])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
# make finds the suites. This hides the list from Automake, which would try to expand it.
AC_SUBST([SUITE_FILES], ['$(suite_files)'])

SLABCORR_CUDA
SLABCORR_MPI

AC_ARG_ENABLE([all], [AS_HELP_STRING([--enable-all], [stop unless every optional part is found])])
missing=$codecs_missing$pictures_missing
test -z "$cuda_problem" || missing="$missing CUDA ($cuda_problem)"
test $have_mpi = yes || missing="$missing MPI"
test "$have_cmocka" = yes || missing="$missing cmocka"
test "$slabcorr_cv_target_clones" != none || missing="$missing target_clones"
AS_IF([test "$enable_all" = yes && test -n "$missing"],
      [AC_MSG_ERROR([--enable-all was given, but these are missing:$missing])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat <<SUMMARY

slabcorr $PACKAGE_VERSION is configured with:
  CUDA            $cuda_summary
  MPI             $mpi_summary
  HDF5            $hdf5_summary
  FFTW            $($PKG_CONFIG --modversion fftw3)
  CPU vectors     $simd_summary
  codecs         ${codecs_found:- none}
  codecs missing ${codecs_missing:- none}
  pictures       ${pictures_found:- none}${pictures_missing:+; missing:}$pictures_missing
  cmocka          $have_cmocka
SUMMARY
