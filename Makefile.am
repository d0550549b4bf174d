ACLOCAL_AMFLAGS = -I build-aux/m4
ARFLAGS = cr

project_includes = -I$(top_srcdir)/src -I$(top_srcdir)/kernels
AM_CPPFLAGS = -D_GNU_SOURCE $(project_includes) $(HDF5_CFLAGS) $(FFTW_CFLAGS) $(INIH_CFLAGS) \
	$(JANSSON_CFLAGS) $(OPTIONAL_CFLAGS) $(CUDA_CFLAGS) $(MPI_CFLAGS)
# Without fused multiply-adds, every instruction set rounds alike.
AM_CFLAGS = -std=c11 -ffp-contract=off -pthread $(OPENMP_CFLAGS) $(WARNING_CFLAGS)

core_libraries = libprogram.a libslabcorr.a libtuned.a
system_libraries = $(HDF5_LIBS) $(FFTW_LIBS) $(INIH_LIBS) $(JANSSON_LIBS) $(OPTIONAL_LIBS) \
	$(MPI_LIBS) -lm
# The archives call each other.
LDADD = $(core_libraries) libgpu.a $(core_libraries) $(system_libraries) $(CUDA_LIBS)

bin_PROGRAMS = slabcorr
slabcorr_SOURCES = src/main.c

noinst_LIBRARIES = libprogram.a libslabcorr.a libtuned.a libgpu.a

libslabcorr_a_SOURCES =
libprogram_a_SOURCES =
tests_libsupport_a_SOURCES =

# Inner loops. These flags let them vectorise, and change no result.
libtuned_a_CFLAGS = $(AM_CFLAGS) -fno-math-errno -fno-trapping-math
libtuned_a_SOURCES =

cuda_sources =

cuda_headers =

libgpu_a_SOURCES =
if HAVE_CUDA
libgpu_a_SOURCES += $(cuda_sources) $(cuda_headers)
lint_nvcc = $(NVCC)
endif

nvcc_verbose = $(nvcc_verbose_@AM_V@)
nvcc_verbose_ = $(nvcc_verbose_@AM_DEFAULT_V@)
nvcc_verbose_0 = @echo "  NVCC    " $@;

.cu.$(OBJEXT):
	$(nvcc_verbose)$(NVCC) -std=c++17 -I. $(project_includes) $(CUDA_ARCH_FLAGS) \
		$(WARNING_NVCCFLAGS) -Xcompiler=-fPIE $(NVCCFLAGS) -MMD -MP -MT $@ -MF $@.d -c -o $@ $<

-include $(cuda_sources:.cu=.$(OBJEXT).d)
CLEANFILES = $(cuda_sources:.cu=.$(OBJEXT).d)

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

# build-aux/lint asks for this.
lint_cppflags = $(HDF5_CFLAGS) $(FFTW_CFLAGS) $(JANSSON_CFLAGS) $(OPTIONAL_CFLAGS) $(CUDA_CFLAGS) \
	$(MPI_CFLAGS)

pages = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.png)
nobase_dist_doc_DATA = README.md $(pages:$(srcdir)/%=%)

EXTRA_DIST = data/align.ini data/correlogram.ini data/flow.ini data/match.ini \
	.ci/run .ci/hdf5-versions \
	.clang-format .clang-tidy .ruff.toml \
	build-aux/check-includes build-aux/install-packages build-aux/lint build-aux/quickstart \
	build-aux/sampling-kernel.py \
	build-aux/check-vectors.py $(help_scripts) .ci/fuzz .ci/newcomer

# Each folder lists its own files.
include src/Makefile.inc
include kernels/Makefile.inc
include tests/Makefile.inc
