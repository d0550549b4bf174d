cuda_sources += \
	%D%/field_cuda.cu

libcore_a_SOURCES += \
	%D%/blending.h \
	%D%/chance.h \
	%D%/converging.h \
	%D%/deriving.h \
	%D%/field.h \
	%D%/field_math.h \
	%D%/neighbours.h \
	%D%/publishing.h \
	%D%/spreading.h \
	%D%/validating.h

libtuned_a_SOURCES += \
	%D%/field_cpu.c
