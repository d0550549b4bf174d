# SLABCORR_CUDA
# Finds a working nvcc. Sets the conditional HAVE_CUDA, NVCC, CUDA_ARCH_FLAGS,
# CUDA_OTHER_ARCHS (those of the default that are not built), CUDA_CFLAGS, CUDA_LIBS and
# cuda_summary.
AC_DEFUN([SLABCORR_CUDA],
[AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [require the CUDA toolkit, optionally the one in DIR])
AS_HELP_STRING([--without-cuda], [build for the CPU alone])], [], [with_cuda=check])
AC_ARG_WITH([cuda-arch],
  [AS_HELP_STRING([--with-cuda-arch=LIST],
    [the GPUs to compile for, as in 90 or 80,86, or native for those of this machine; by default from sm_75 to the newest])],
  [], [with_cuda_arch=all])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags])
: "${NVCCFLAGS=-O3}"

cuda_problem=
AS_CASE([$with_cuda],
  [no], [cuda_problem="--without-cuda"],
  [yes|check], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:${CUDA_HOME:-/usr/local/cuda}/bin])],
  [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])
AS_IF([test -z "$cuda_problem" && test -z "$NVCC"], [cuda_problem="nvcc was not found"])
AS_IF([test -z "$cuda_problem"], [_SLABCORR_CUDA_CHECK_VERSION])
AS_IF([test -z "$cuda_problem"], [_SLABCORR_CUDA_TRY_COMPILER])
AS_IF([test -z "$cuda_problem"], [_SLABCORR_CUDA_FIND_CUFFT])
AS_IF([test -z "$cuda_problem"], [_SLABCORR_CUDA_FIND_RUNTIME])
AS_IF([test -z "$cuda_problem"], [_SLABCORR_CUDA_CHOOSE_ARCHITECTURES],
      [test "$with_cuda" = no], [cuda_summary="no ($cuda_problem)"],
      [test "$with_cuda" = check &&
       { test "$with_cuda_arch" = all || test "$with_cuda_arch" = native; }],
      [cuda_summary="no ($cuda_problem)"],
      [AC_MSG_ERROR([CUDA was asked for, but $cuda_problem])])
AM_CONDITIONAL([HAVE_CUDA], [test -z "$cuda_problem"])
AC_SUBST([CUDA_ARCH_FLAGS])
AC_SUBST([CUDA_OTHER_ARCHS])
AC_SUBST([CUDA_CFLAGS])
AC_SUBST([CUDA_LIBS])
AC_SUBST([cuda_summary])])

AC_DEFUN([_SLABCORR_CUDA_CHECK_VERSION],
[AC_MSG_CHECKING([for CUDA 12.0 or later])
cuda_version=$("$NVCC" --version | sed -n 's/.*release \(@<:@0-9.@:>@*\).*/\1/p')
AC_MSG_RESULT([${cuda_version:-unknown}])
AS_VERSION_COMPARE([${cuda_version:-12.0}], [12.0],
                   [cuda_problem="$NVCC is of CUDA $cuda_version, and 12.0 is the oldest that builds"])])

AC_DEFUN([_SLABCORR_CUDA_TRY_COMPILER],
[AC_MSG_CHECKING([whether $NVCC compiles C++17 with CUB])
cat >conftest.cu <<CUDA
#include <cub/block/block_merge_sort.cuh>
__global__ void kernel(const __grid_constant__ int value) {}
CUDA
AS_IF(["$NVCC" -std=c++17 -arch=sm_75 $NVCCFLAGS -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1],
      [AC_MSG_RESULT([yes])],
      [AC_MSG_RESULT([no])
       cuda_problem="$NVCC $cuda_version cannot compile a test kernel; see config.log"])
rm -f conftest.cu conftest.o])

# Toolkits that come in parts, as conda's and the containers' do, may lack it.
AC_DEFUN([_SLABCORR_CUDA_FIND_CUFFT],
[AC_MSG_CHECKING([for cufft.h])
echo '#include <cufft.h>' >conftest.cu
AS_IF(["$NVCC" $NVCCFLAGS -E conftest.cu >/dev/null 2>&AS_MESSAGE_LOG_FD],
      [AC_MSG_RESULT([yes])],
      [AC_MSG_RESULT([no])
       cuda_problem="$NVCC does not find cufft.h; install libcufft-dev"])
rm -f conftest.cu])

# NVIDIA's installers, conda and Debian's own packages each lay the toolkit out in their own way.
AC_DEFUN([_SLABCORR_CUDA_FIND_RUNTIME],
[AC_MSG_CHECKING([for the static CUDA runtime])
cuda_home=$(dirname "$(dirname "$(readlink -f "$NVCC")")")
cuda_include=
cuda_lib=
for root in "$cuda_home" "$cuda_home"/targets/* /usr; do
  for lib in lib64 lib "lib/$($CC -print-multiarch 2>/dev/null)"; do
    if test -z "$cuda_lib" && test -f "$root/$lib/libcudart_static.a" &&
       test -f "$root/include/cuda_runtime_api.h"; then
      cuda_include=$root/include
      cuda_lib=$root/$lib
    fi
  done
done
AC_MSG_RESULT([${cuda_lib:-no}])
AS_IF([test -z "$cuda_lib"], [cuda_problem="libcudart_static.a was not found beside $NVCC"],
      [test "$cuda_include" = /usr/include || CUDA_CFLAGS="-isystem $cuda_include"
       CUDA_LIBS="$cuda_lib/libcudart_static.a -lstdc++ -ldl -lrt"
       AC_DEFINE([HAVE_CUDA], [1], [Define if the GPU code is built.])
       AC_DEFINE_UNQUOTED([CUDA_LIBRARY_FOLDER], ["$cuda_lib"],
                          [Where cuFFT is looked for if the loader does not find it.])])])

# Machine code runs on later GPUs of its own generation, so the first of each covers them all; the
# others named here are common enough to get their own. PTX covers generations yet to come.
AC_DEFUN([_SLABCORR_CUDA_CHOOSE_ARCHITECTURES],
[cuda_known=$("$NVCC" --list-gpu-arch | sed -n 's/^compute_\(@<:@0-9@:>@*\)$/\1/p' | sort -n)
cuda_default=$(echo "$cuda_known" |
  $AWK '$[]1 >= 75 && ($[]1 % 10 == 0 || $[]1 == 75 || $[]1 == 86 || $[]1 == 89)')
cuda_reason=
AS_CASE([$with_cuda_arch],
  [all], [cuda_wanted=$cuda_default],
  [native], [_SLABCORR_CUDA_ASK_DRIVER],
  [cuda_wanted=$(echo "$with_cuda_arch" | tr ', ' '\n\n' | sed 's/^sm_//; s/\.//' | sort -n)])
CUDA_OTHER_ARCHS=$(echo "$cuda_default" | grep -vxF "$cuda_wanted" | tr '\n' ' ')
cuda_summary="$cuda_version, for"
for arch in $cuda_wanted; do
  AS_IF([echo "$cuda_known" | grep -qx "$arch" && test "$arch" -ge 75], [],
        [AC_MSG_ERROR([--with-cuda-arch: $arch is not one of those from 75 in:] $cuda_known)])
  CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$arch,code=sm_$arch"
  cuda_summary="$cuda_summary sm_$arch"
done
AS_IF([test -z "$CUDA_ARCH_FLAGS"], [AC_MSG_ERROR([--with-cuda-arch needs a list, as in 80,86])])
CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$arch,code=compute_$arch"
cuda_summary="$cuda_summary and PTX$cuda_reason"])

# A GPU that this toolkit does not know gets the newest architecture before it.
AC_DEFUN([_SLABCORR_CUDA_ASK_DRIVER],
[cuda_seen=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>&AS_MESSAGE_LOG_FD |
  sed -n 's/^\(@<:@0-9@:>@*\)\.\(@<:@0-9@:>@\)$/\1\2/p')
cuda_wanted=$(for seen in $cuda_seen; do
    echo "$cuda_known" | $AWK -v seen="$seen" '$[]1 >= 75 && $[]1 <= seen' | tail -n 1
  done | sort -nu)
AS_IF([test -n "$cuda_wanted"], [cuda_reason=", to suit this machine's GPUs"],
      [cuda_wanted=75
       cuda_reason=", since this machine shows no usable GPU"])])
