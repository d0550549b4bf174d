cuda_sources += \
	%D%/phase_cuda.cu

cuda_headers += \
	%D%/phase_kernels.cuh

libcore_a_SOURCES += \
	%D%/phase.h \
	%D%/phase_template.c

libtuned_a_SOURCES += \
	%D%/phase_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/phase_reference.c
