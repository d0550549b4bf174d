cuda_headers += \
	%D%/block_fft.cuh \
	%D%/cufft_library.cuh \
	%D%/group_reduce.cuh \
	%D%/launch.cuh \
	%D%/pair_tile.cuh \
	%D%/pixel_column.cuh \
	%D%/register_fft.cuh \
	%D%/strips.cuh

cuda_sources += \
	%D%/backend_cuda.cu \
	%D%/cufft_library.cu

libcore_a_SOURCES += \
	%D%/backend.h \
	%D%/bands.h \
	%D%/cholesky.h \
	%D%/complex_math.h \
	%D%/cooperative.h \
	%D%/cpu_kernels.c \
	%D%/evidence.h \
	%D%/fft.h \
	%D%/fft_fftw.c \
	%D%/float_bits.h \
	%D%/frame_shift.h \
	%D%/frames.h \
	%D%/kernel.h \
	%D%/lanes.h \
	%D%/lanes_fft.h \
	%D%/loops.h \
	%D%/matrix.h \
	%D%/node_grid.h \
	%D%/orthonormal.h \
	%D%/pair_reference.h \
	%D%/pair_gate.h \
	%D%/pair_source.h \
	%D%/patch.h \
	%D%/peak_fit.h \
	%D%/proposal.h \
	%D%/reduce.h \
	%D%/registration.h \
	%D%/rows.h \
	%D%/spline.h \
	%D%/vectors.h

libtuned_a_SOURCES += \
	%D%/backend_cpu.c \
	%D%/frames.c \
	%D%/lanes_fft_cpu.c \
	%D%/patch_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/pair_reference.c \
	%D%/solve_reference.c \
	%D%/solve_reference.h

if HAVE_CUDA
libgpu_a_SOURCES += %D%/cuda_kernels.c
endif
