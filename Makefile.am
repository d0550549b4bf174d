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
lint_cppflags = $(HDF5_CFLAGS) $(FFTW_CFLAGS) $(OPTIONAL_CFLAGS) $(CUDA_CFLAGS) $(MPI_CFLAGS)

nobase_dist_doc_DATA = \
	README.md \
	docs/align.md \
	docs/architecture.md \
	docs/building.md \
	docs/configuration.md \
	docs/correlogram.md \
	docs/dependencies.md \
	docs/devices.md \
	docs/export.md \
	docs/flow.md \
	docs/flow.png \
	docs/import.md \
	docs/input.md \
	docs/interruptions.md \
	docs/limits.md \
	docs/match.md \
	docs/performance.md \
	docs/plot.md \
	docs/results.md

EXTRA_DIST = data/align.ini data/correlogram.ini data/flow.ini data/match.ini \
	.ci/run .ci/hdf5-versions \
	.clang-format .clang-tidy .ruff.toml \
	build-aux/check-includes build-aux/install-packages build-aux/lint build-aux/quickstart \
	build-aux/sampling-kernel.py \
	build-aux/check-vectors.py \
	tests/bench/peers.py

# Tests. One program holds every suite, and each empty .suite file names one to it.

if HAVE_CMOCKA
check_LIBRARIES = tests/libsupport.a tests/fake_cuda/libfake.a
check_PROGRAMS = tests/suites tests/fake_cuda/slabcorr tests/faulty_disk/slabcorr
check_SCRIPTS = $(planted_programs)
TESTS = $(suite_files)
else
check-local:
	@echo "make check needs cmocka: install libcmocka-dev and configure again" >&2; exit 1
endif

suite_files = \
	tests/input_along_time.suite \
	tests/input_names.suite \
	tests/input_options.suite \
	tests/input_random_reads.suite \
	tests/input_refusals.suite \
	tests/input_storage.suite \
	tests/input_virtual.suite \
	tests/background-cpu.suite \
	tests/background-gpu.suite \
	tests/clean-cpu.suite \
	tests/clean-gpu.suite \
	tests/coarse-cpu.suite \
	tests/coarse-gpu.suite \
	tests/condition-cpu.suite \
	tests/condition-gpu.suite \
	tests/correlate-cpu.suite \
	tests/correlate-gpu.suite \
	tests/count-cpu.suite \
	tests/count-gpu.suite \
	tests/deform-cpu.suite \
	tests/deform-gpu.suite \
	tests/field-cpu.suite \
	tests/field-gpu.suite \
	tests/move-cpu.suite \
	tests/move-gpu.suite \
	tests/peaks-cpu.suite \
	tests/peaks-gpu.suite \
	tests/phase-cpu.suite \
	tests/phase-gpu.suite \
	tests/quantise-cpu.suite \
	tests/quantise-gpu.suite \
	tests/refine-cpu.suite \
	tests/refine-gpu.suite \
	tests/score-cpu.suite \
	tests/score-gpu.suite \
	tests/subsets-cpu.suite \
	tests/subsets-gpu.suite \
	tests/subshift-cpu.suite \
	tests/subshift-gpu.suite \
	tests/texture-cpu.suite \
	tests/texture-gpu.suite \
	tests/decode-cpu.suite \
	tests/decode-gpu.suite \
	tests/align-cpu.suite \
	tests/align-gpu.suite \
	tests/align_images-cpu.suite \
	tests/align_images-gpu.suite \
	tests/align_runs-cpu.suite \
	tests/align_runs-gpu.suite \
	tests/command_line.suite \
	tests/compress.suite \
	tests/config.suite \
	tests/correlogram-cpu.suite \
	tests/correlogram-gpu.suite \
	tests/demo.suite \
	tests/devices-cpu.suite \
	tests/devices-gpu.suite \
	tests/disk_faults.suite \
	tests/engine.suite \
	tests/export.suite \
	tests/fake_gpus.suite \
	tests/flow-cpu.suite \
	tests/flow-gpu.suite \
	tests/flow_dic-cpu.suite \
	tests/flow_dic-gpu.suite \
	tests/flow_runs-cpu.suite \
	tests/flow_runs-gpu.suite \
	tests/flow_stacks-cpu.suite \
	tests/flow_stacks-gpu.suite \
	tests/gpu_decoding-cpu.suite \
	tests/gpu_decoding-gpu.suite \
	tests/import.suite \
	tests/installed.suite \
	tests/limits.suite \
	tests/long_runs.suite \
	tests/match-cpu.suite \
	tests/match-gpu.suite \
	tests/output.suite \
	tests/plot.suite \
	tests/resume.suite \
	tests/arena.suite \
	tests/console.suite \
	tests/thread_pool.suite \
	tests/file.suite \
	tests/identity.suite \
	tests/journal.suite \
	tests/option.suite \
	tests/range_set.suite \
	tests/sharing.suite \
	tests/size.suite \
	tests/text.suite

test_cppflags = $(AM_CPPFLAGS) -I$(top_srcdir)/tests $(CMOCKA_CFLAGS)

tests_libsupport_a_CPPFLAGS = $(test_cppflags)
tests_libsupport_a_SOURCES =

tests_suites_CPPFLAGS = $(test_cppflags)
tests_suites_LDADD = tests/libsupport.a $(LDADD) $(CMOCKA_LIBS)
tests_suites_SOURCES = tests/suites.c

TEST_EXTENSIONS = .suite
SUITE_LOG_COMPILER = tests/suites
SUITE_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = SLABCORR=$(abs_top_builddir)/slabcorr; export SLABCORR; \
	SLABCORR_SOURCE=$(abs_top_srcdir); export SLABCORR_SOURCE;
CLEANFILES += $(suite_files) tests/suite_list.h

$(suite_files):
	@$(MKDIR_P) tests && touch $@

tests/suite_list.h: Makefile
	@$(MKDIR_P) tests && printf '%s\n' $(suite_files) | \
		sed 's|tests/\([a-z_]*\).*|DECLARE(\1)|' | uniq >$@
BUILT_SOURCES = tests/suite_list.h

# The rates of the standard workloads. It needs h5py and SciPy, and a folder with 20 GB free.
BENCH_FOLDER = bench-data
bench: slabcorr$(EXEEXT)
	$(top_srcdir)/tests/bench/rates.sh ./slabcorr$(EXEEXT) $(BENCH_FOLDER) $(BENCH_DEVICES)
.PHONY: bench

# Built on request: make tests/bench/read_bench tests/bench/sparse_bench
EXTRA_PROGRAMS = tests/bench/read_bench tests/bench/sparse_bench
tests_bench_read_bench_CPPFLAGS = $(test_cppflags)
tests_bench_read_bench_SOURCES = tests/bench/read_bench.c tests/input/encoders.c
tests_bench_sparse_bench_CPPFLAGS = $(test_cppflags)
tests_bench_sparse_bench_SOURCES = tests/bench/sparse_bench.c tests/input/encoders.c
CLEANFILES += $(EXTRA_PROGRAMS)

# The program on the fake CUDA runtime, and once more for each planted fault. A planted file comes
# first on the link line, so it takes the place of its original in the archives.

fake_cppflags = -I$(top_srcdir)/tests/fake_cuda $(AM_CPPFLAGS)
tests_fake_cuda_libfake_a_CPPFLAGS = $(fake_cppflags)
tests_fake_cuda_libfake_a_SOURCES = \
	src/device/cuda.c \
	tests/fake_cuda/cuda_runtime_api.h \
	tests/fake_cuda/devices.c \
	tests/fake_cuda/fake.h \
	tests/fake_cuda/kernels.c \
	tests/fake_cuda/streams.c

fake_libraries = $(core_libraries) tests/fake_cuda/libfake.a $(core_libraries)
tests_fake_cuda_slabcorr_SOURCES = src/main.c
tests_fake_cuda_slabcorr_LDADD = $(fake_libraries) $(system_libraries)

planted_faults = no-set-device early-pinning late-allocation default-stream missing-wait early-reuse
planted_programs = $(planted_faults:%=tests/fake_cuda/planted-%)
$(planted_programs): tests/fake_cuda/planted-%: tests/fake_cuda/plant.sh tests/fake_cuda/slabcorr$(EXEEXT)
	$(AM_V_GEN)$(top_srcdir)/tests/fake_cuda/plant.sh $* >$@.c && \
	$(CC) $(DEFS) -I. $(fake_cppflags) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) -w $(LDFLAGS) -o $@ $@.c \
		src/main.$(OBJEXT) $(fake_libraries) $(system_libraries) $(LIBS)

AM_TESTS_ENVIRONMENT += SLABCORR_FAKES=$(abs_top_builddir)/tests/fake_cuda; export SLABCORR_FAKES;
CLEANFILES += $(planted_programs) $(planted_programs:=.c)
EXTRA_DIST += tests/fake_cuda/plant.sh tests/kill_and_resume.sh tests/bench/scaling.sh
EXTRA_DIST += $(help_scripts) .ci/newcomer tests/docs_commands.sh tests/docs_stand_ins.py
EXTRA_DIST += tests/bench/align_accuracy.py tests/bench/flow_accuracy.py \
	tests/bench/correlogram_speed.py tests/bench/rates.sh

# The program on a disk that fails when it is told to.

tests_faulty_disk_slabcorr_SOURCES = src/main.c tests/faulty_disk/faults.c

# libFuzzer targets, which .ci/fuzz builds with clang.

fuzz_programs = tests/fuzz/chunk tests/fuzz/config tests/fuzz/identity tests/fuzz/journal \
	tests/fuzz/locator tests/fuzz/options tests/fuzz/patch
EXTRA_PROGRAMS += $(fuzz_programs)
tests_fuzz_config_SOURCES = tests/fuzz/config.c tests/fuzz/repeat.c tests/fuzz/repeat.h
tests_fuzz_options_SOURCES = tests/fuzz/options.c tests/fuzz/repeat.c tests/fuzz/repeat.h
EXTRA_DIST += .ci/fuzz tests/fuzz/fuzz.h

# This flag brings libFuzzer's main, so it cannot be among the LDFLAGS that configure tries.
$(fuzz_programs): AM_LDFLAGS = -fsanitize=fuzzer

# Each folder lists its own files.
include src/Makefile.inc
include kernels/Makefile.inc
include tests/Makefile.inc
