libcore_a_SOURCES += \
	%D%/cpu.c \
	%D%/device.c \
	%D%/device.h \
	%D%/gpu_array.h \
	%D%/workspace.c \
	%D%/workspace.h

cuda_sources += %D%/gpu_array.cu

if HAVE_CUDA
libgpu_a_SOURCES += %D%/cuda.c
else
libgpu_a_SOURCES += %D%/cuda_absent.c
endif
