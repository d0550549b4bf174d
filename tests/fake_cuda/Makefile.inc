# The program on the fake CUDA runtime, and once more for each planted fault. A planted file comes
# first on the link line, so it takes the place of its original in the archives.

fake_cppflags = -I$(top_srcdir)/%D% $(AM_CPPFLAGS)
tests_fake_cuda_libfake_a_CPPFLAGS = $(fake_cppflags)
tests_fake_cuda_libfake_a_SOURCES = \
	src/device/cuda.c \
	%D%/cuda_runtime_api.h \
	%D%/devices.c \
	%D%/fake.h \
	%D%/gpu_array.c \
	%D%/kernels.c \
	%D%/streams.c

fake_libraries = $(core_libraries) %D%/libfake.a $(core_libraries)
tests_fake_cuda_slabcorr_SOURCES = src/main.c
tests_fake_cuda_slabcorr_LDADD = $(fake_libraries) $(system_libraries)

planted_faults = no-set-device early-pinning late-allocation default-stream missing-wait early-reuse
planted_programs = $(planted_faults:%=%D%/planted-%)
$(planted_programs): %D%/planted-%: %D%/plant.sh %D%/slabcorr$(EXEEXT)
	$(AM_V_GEN)$(top_srcdir)/%D%/plant.sh $* >$@.c && \
	$(CC) $(DEFS) -I. $(fake_cppflags) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) -w $(LDFLAGS) -o $@ $@.c \
		src/main.$(OBJEXT) $(fake_libraries) $(system_libraries) $(LIBS)

AM_TESTS_ENVIRONMENT += SLABCORR_FAKES=$(abs_top_builddir)/%D%; export SLABCORR_FAKES;
CLEANFILES += $(planted_programs) $(planted_programs:=.c)
EXTRA_DIST += %D%/plant.sh
