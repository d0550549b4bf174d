ACLOCAL_AMFLAGS = -I build-aux/m4
ARFLAGS = cr

project_includes = -I$(top_srcdir)/src -I$(top_srcdir)/kernels
dependency_cppflags = $(HDF5_CFLAGS) $(FFTW_CFLAGS) $(INIH_CFLAGS) $(JANSSON_CFLAGS) \
	$(OPTIONAL_CFLAGS) $(CUDA_CFLAGS) $(MPI_CFLAGS)
AM_CPPFLAGS = -D_GNU_SOURCE $(project_includes) $(dependency_cppflags)
# A multiply-add is fused only where the code says so, whatever the instruction set.
AM_CFLAGS = -std=c11 -ffp-contract=off -pthread $(OPENMP_CFLAGS) $(WARNING_CFLAGS)

core_libraries = libprogram.a libcore.a libtuned.a
system_libraries = $(HDF5_LIBS) $(FFTW_LIBS) $(INIH_LIBS) $(JANSSON_LIBS) $(OPTIONAL_LIBS) \
	$(MPI_LIBS) -lm
# The archives call each other.
AM_LIBTOOLFLAGS = --preserve-dup-deps
LDADD = $(core_libraries) libgpu.a $(core_libraries) $(system_libraries) $(CUDA_LIBS)

bin_PROGRAMS = slabcorr
slabcorr_SOURCES = src/main.c

noinst_LIBRARIES = libprogram.a libcore.a libtuned.a libgpu.a

# The tools and the command line.
libprogram_a_SOURCES =
tests_libsupport_a_SOURCES =

# The library is all the rest, in three archives. A hidden symbol cannot be interposed, so the
# compiler inlines and calls it as it would in a program.
library_archives = libcore.a libtuned.a libgpu.a
library_flags = -fPIC -fvisibility=hidden

libcore_a_CFLAGS = $(AM_CFLAGS) $(library_flags)
libcore_a_SOURCES =

# Inner loops. These flags let them vectorise, and change no result.
libtuned_a_CFLAGS = $(libcore_a_CFLAGS) -fno-math-errno -fno-trapping-math
libtuned_a_SOURCES =

# What the tests replace with the fake CUDA runtime.
libgpu_a_CFLAGS = $(libcore_a_CFLAGS)
libgpu_a_SOURCES =
cuda_sources =
cuda_headers =
if HAVE_CUDA
libgpu_a_SOURCES += $(cuda_sources) $(cuda_headers)
endif

nvcc_verbose = $(nvcc_verbose_@AM_V@)
nvcc_verbose_ = $(nvcc_verbose_@AM_DEFAULT_V@)
nvcc_verbose_0 = @echo "  NVCC    " $@;

nvcc_flags = -std=c++17 $(WARNING_NVCCFLAGS) $(library_flags:%=-Xcompiler=%) $(NVCCFLAGS)

.cu.$(OBJEXT):
	$(nvcc_verbose)$(NVCC) -I. $(project_includes) $(CUDA_ARCH_FLAGS) $(nvcc_flags) \
		-MMD -MP -MT $@ -MF $@.d -c -o $@ $<

# Configuring for other GPUs must not leave the code for the earlier ones in the program.
$(cuda_sources:.cu=.$(OBJEXT)): cuda-architectures
cuda-architectures: Makefile
	@echo '$(CUDA_ARCH_FLAGS)' | cmp -s - $@ || echo '$(CUDA_ARCH_FLAGS)' >$@

-include $(cuda_sources:.cu=.$(OBJEXT).d)
CLEANFILES = $(cuda_sources:.cu=.$(OBJEXT).d) cuda-architectures

# The manual, the completion and the example configs come from the program's own help, and so from
# its option tables.

nodist_man1_MANS = slabcorr.1
completiondir = $(datadir)/bash-completion/completions
nodist_completion_DATA = completion/slabcorr
exampledir = $(docdir)/examples
help_scripts = build-aux/help/commands.sh build-aux/help/completion.sh \
	build-aux/help/completion.bash build-aux/help/examples.sh build-aux/help/manual.sh \
	build-aux/help/manual.awk

slabcorr.1: slabcorr$(EXEEXT) $(help_scripts)
	$(AM_V_GEN)$(top_srcdir)/build-aux/help/manual.sh ./slabcorr$(EXEEXT) >$@.new && mv $@.new $@

completion/slabcorr: slabcorr$(EXEEXT) $(help_scripts)
	$(AM_V_GEN)$(MKDIR_P) completion && \
	$(top_srcdir)/build-aux/help/completion.sh ./slabcorr$(EXEEXT) >$@.new && mv $@.new $@

examples.stamp: slabcorr$(EXEEXT) $(help_scripts)
	$(AM_V_GEN)rm -f examples/*.ini && \
	$(top_srcdir)/build-aux/help/examples.sh ./slabcorr$(EXEEXT) examples && touch $@

all-local: examples.stamp

install-data-local: examples.stamp
	$(MKDIR_P) '$(DESTDIR)$(exampledir)'
	$(INSTALL_DATA) examples/*.ini '$(DESTDIR)$(exampledir)'

uninstall-local: examples.stamp
	for example in examples/*.ini; do rm -f '$(DESTDIR)$(docdir)'/$$example; done

CLEANFILES += slabcorr.1 completion/slabcorr examples.stamp examples/*.ini

pages = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.png)
nobase_dist_doc_DATA = LICENSE README.md $(pages:$(srcdir)/%=%)

EXTRA_DIST = data/align.ini data/correlogram.ini data/dynamics.ini data/flow.ini \
	data/match.ini .ci/distribution .ci/fuzz .ci/hdf5-versions .ci/requirements.txt .ci/run .ci/step .ci/steps.mk \
	.clang-format .clang-tidy .gitignore .ruff.toml pyproject.toml \
	build-aux/hatch_build.py build-aux/python-tools \
	build-aux/check-includes build-aux/check-vectors.py build-aux/install-packages build-aux/lint \
	build-aux/lint.mk build-aux/quickstart build-aux/sampling-kernel.py build-aux/stamped \
	$(help_scripts)

# Each folder lists its own files.
include src/Makefile.inc
include kernels/Makefile.inc
include tests/Makefile.inc
