ACLOCAL_AMFLAGS = -I build-aux/m4
ARFLAGS = cr

project_includes = -I$(top_srcdir)/src -I$(top_srcdir)/kernels
AM_CPPFLAGS = -D_GNU_SOURCE $(project_includes) $(HDF5_CFLAGS) $(FFTW_CFLAGS) $(INIH_CFLAGS) \
	$(OPTIONAL_CFLAGS) $(CUDA_CFLAGS) $(MPI_CFLAGS)
# Without fused multiply-adds, every instruction set rounds alike.
AM_CFLAGS = -std=c11 -ffp-contract=off -pthread $(OPENMP_CFLAGS) $(WARNING_CFLAGS)

core_libraries = libslabcorr.a libtuned.a
system_libraries = $(HDF5_LIBS) $(FFTW_LIBS) $(INIH_LIBS) $(OPTIONAL_LIBS) $(MPI_LIBS) -lm
# The three archives call each other.
LDADD = $(core_libraries) libgpu.a $(core_libraries) $(system_libraries) $(CUDA_LIBS)

bin_PROGRAMS = slabcorr
slabcorr_SOURCES = src/main.c

noinst_LIBRARIES = libslabcorr.a libtuned.a libgpu.a

libslabcorr_a_SOURCES = \
	kernels/backdrop/backdrop.h \
	kernels/clean/clean.h \
	kernels/coarse/coarse.h \
	kernels/coarse/coarse_tables.c \
	kernels/common/bands.h \
	kernels/common/complex_math.h \
	kernels/common/cpu_kernels.c \
	kernels/common/float_bits.h \
	kernels/common/fourier.c \
	kernels/common/fourier.h \
	kernels/common/frames.h \
	kernels/common/kernel.h \
	kernels/common/lanes.h \
	kernels/common/lanes_fft.h \
	kernels/common/matrix.h \
	kernels/common/pair_reference.h \
	kernels/common/pair_source.h \
	kernels/common/patch.h \
	kernels/common/peak_fit.h \
	kernels/common/registration.h \
	kernels/common/spline.h \
	kernels/common/vectors.h \
	kernels/condition/condition.h \
	kernels/correlate/abreast.h \
	kernels/correlate/abreast_field.h \
	kernels/correlate/correlate.h \
	kernels/correlate/plane.h \
	kernels/count/count.h \
	kernels/count/count_walks.c \
	kernels/count/count_walks.h \
	kernels/deform/deform.h \
	kernels/field/blending.h \
	kernels/field/field.h \
	kernels/field/field_math.h \
	kernels/field/judging.h \
	kernels/field/neighbours.h \
	kernels/field/publishing.h \
	kernels/move/move.h \
	kernels/peaks/peaks.h \
	kernels/peaks/peaks_math.h \
	kernels/phase/phase.h \
	kernels/phase/phase_template.c \
	kernels/quantise/quantise.h \
	kernels/quantise/quantise_table.c \
	kernels/refine/refine.h \
	kernels/refine/refine_math.h \
	kernels/score/careful_math.h \
	kernels/score/direct_math.h \
	kernels/score/quick_math.h \
	kernels/score/score.h \
	kernels/score/score_covers.c \
	kernels/score/score_cpu.h \
	kernels/score/score_tiling.c \
	kernels/score/score_tiling.h \
	kernels/subsets/subsets.h \
	kernels/subsets/subsets_math.h \
	kernels/subshift/subshift.h \
	kernels/texture/texture.h \
	kernels/unpack/unpack.h \
	kernels/unpack/unpack_math.h \
	src/analysis/align/align.c \
	src/analysis/align/align.h \
	src/analysis/align/batches.c \
	src/analysis/align/chain.c \
	src/analysis/align/options.c \
	src/analysis/align/passes.c \
	src/analysis/align/placings.c \
	src/analysis/align/survey.c \
	src/analysis/analysis.c \
	src/analysis/analysis.h \
	src/analysis/contrast.c \
	src/analysis/contrast.h \
	src/analysis/correlogram/bins.c \
	src/analysis/correlogram/correlogram.c \
	src/analysis/correlogram/correlogram.h \
	src/analysis/correlogram/options.c \
	src/analysis/flags.c \
	src/analysis/flags.h \
	src/analysis/flow/batches.c \
	src/analysis/flow/flow.c \
	src/analysis/flow/flow.h \
	src/analysis/flow/grids.c \
	src/analysis/flow/levels.c \
	src/analysis/flow/mending.c \
	src/analysis/flow/options.c \
	src/analysis/flow/outputs.c \
	src/analysis/flow/passes.c \
	src/analysis/flow/statistics.c \
	src/analysis/flow/tiles.c \
	src/analysis/flow/tracking.c \
	src/analysis/match/match.c \
	src/analysis/match/match.h \
	src/analysis/match/options.c \
	src/analysis/match/template.c \
	src/base/arena.c \
	src/base/arena.h \
	src/base/crew.c \
	src/base/crew.h \
	src/base/error.c \
	src/base/error.h \
	src/base/file.c \
	src/base/file.h \
	src/base/hash.h \
	src/base/host.c \
	src/base/host.h \
	src/base/image.h \
	src/base/limits.h \
	src/base/list.c \
	src/base/list.h \
	src/base/option.c \
	src/base/option.h \
	src/base/output.h \
	src/base/packed_block.h \
	src/base/pixel.c \
	src/base/pixel.h \
	src/base/portable.h \
	src/base/random.h \
	src/base/range_set.c \
	src/base/range_set.h \
	src/base/rank.c \
	src/base/rank.h \
	src/base/scan.c \
	src/base/scan.h \
	src/base/shape.h \
	src/base/simd.h \
	src/base/size.h \
	src/base/status.h \
	src/base/text.c \
	src/base/text.h \
	src/base/topology.c \
	src/base/topology.h \
	src/cli/analyse.c \
	src/cli/choices.c \
	src/cli/choices.h \
	src/cli/command_line.c \
	src/cli/command_line.h \
	src/cli/commands.c \
	src/cli/commands.h \
	src/cli/config_apply.c \
	src/cli/config_apply.h \
	src/cli/config_parse.c \
	src/cli/config_parse.h \
	src/cli/config_text.c \
	src/cli/config_text.h \
	src/cli/config_write.c \
	src/cli/config_write.h \
	src/cli/console.c \
	src/cli/console.h \
	src/cli/demo.c \
	src/cli/devices.c \
	src/cli/draft.c \
	src/cli/draft.h \
	src/cli/export.c \
	src/cli/help.c \
	src/cli/help.h \
	src/cli/import.c \
	src/cli/inspect.c \
	src/cli/json.c \
	src/cli/json.h \
	src/cli/option_set.c \
	src/cli/option_set.h \
	src/cli/plot.c \
	src/cli/report.c \
	src/cli/report.h \
	src/cli/request.c \
	src/cli/request.h \
	src/cli/run_options.c \
	src/cli/run_options.h \
	src/cli/trace.c \
	src/cli/trace.h \
	src/demo/cells.c \
	src/demo/files.c \
	src/demo/files.h \
	src/demo/light.c \
	src/demo/light.h \
	src/demo/scene.c \
	src/demo/scene.h \
	src/demo/spots.c \
	src/demo/textures.c \
	src/demo/vortex.c \
	src/device/cpu.c \
	src/device/device.c \
	src/device/device.h \
	src/device/workshop.c \
	src/device/workshop.h \
	src/engine/bandwidth.c \
	src/engine/bandwidth.h \
	src/engine/checkpoint.c \
	src/engine/checkpoint.h \
	src/engine/damage.c \
	src/engine/damage.h \
	src/engine/detector.c \
	src/engine/detector.h \
	src/engine/engine.c \
	src/engine/identity.c \
	src/engine/identity.h \
	src/engine/interrupt.c \
	src/engine/interrupt.h \
	src/engine/inventory.c \
	src/engine/inventory.h \
	src/engine/job.h \
	src/engine/messaging.h \
	src/engine/neighbours.c \
	src/engine/neighbours.h \
	src/engine/placement.c \
	src/engine/placement.h \
	src/engine/plan.c \
	src/engine/plan.h \
	src/engine/ranks.c \
	src/engine/ranks.h \
	src/engine/recovery.c \
	src/engine/recovery.h \
	src/engine/resident.c \
	src/engine/roster.c \
	src/engine/roster.h \
	src/engine/run.c \
	src/engine/run.h \
	src/engine/schedule.c \
	src/engine/schedule.h \
	src/engine/sizing.c \
	src/engine/sizing.h \
	src/engine/station.c \
	src/engine/station.h \
	src/engine/steps.c \
	src/engine/steps.h \
	src/engine/steward.c \
	src/engine/steward.h \
	src/engine/supply.c \
	src/engine/supply.h \
	src/engine/tally.c \
	src/engine/tally.h \
	src/engine/team.c \
	src/engine/team.h \
	src/engine/unpacking.c \
	src/engine/unpacking.h \
	src/engine/worker.c \
	src/engine/worker.h \
	src/export/table.c \
	src/export/table.h \
	src/export/table_csv.c \
	src/export/xdmf.c \
	src/export/xdmf.h \
	src/io/abilities.c \
	src/io/abilities.h \
	src/io/array.c \
	src/io/array.h \
	src/io/array_writer.c \
	src/io/array_writer.h \
	src/io/block_codecs.c \
	src/io/block_codecs.h \
	src/io/catalogue.c \
	src/io/catalogue.h \
	src/io/chunk_encoder.c \
	src/io/chunk_encoder.h \
	src/io/chunk_grid.c \
	src/io/chunk_grid.h \
	src/io/chunk_map.c \
	src/io/chunk_map.h \
	src/io/chunk_packer.c \
	src/io/chunk_packer.h \
	src/io/codec.c \
	src/io/codec.h \
	src/io/codec_plugins.c \
	src/io/codec_plugins.h \
	src/io/discover.c \
	src/io/discover.h \
	src/io/driver.c \
	src/io/driver.h \
	src/io/edit_locks.c \
	src/io/edit_locks.h \
	src/io/file_edit.c \
	src/io/file_edit.h \
	src/io/file_map.c \
	src/io/file_map.h \
	src/io/frame_form.h \
	src/io/frame_read.c \
	src/io/frame_read.h \
	src/io/holding_driver.c \
	src/io/holding_driver.h \
	src/io/image_file.c \
	src/io/image_file.h \
	src/io/journal.c \
	src/io/journal.h \
	src/io/library.c \
	src/io/library.h \
	src/io/locator.c \
	src/io/locator.h \
	src/io/mapped_piece.c \
	src/io/mapped_piece.h \
	src/io/packed_read.c \
	src/io/packed_read.h \
	src/io/patch.c \
	src/io/patch.h \
	src/io/picture.c \
	src/io/picture.h \
	src/io/picture_png.c \
	src/io/picture_tiff.c \
	src/io/piece.c \
	src/io/piece.h \
	src/io/pipeline.c \
	src/io/pipeline.h \
	src/io/probe_driver.c \
	src/io/probe_driver.h \
	src/io/reader.c \
	src/io/reader.h \
	src/io/result_file.c \
	src/io/result_file.h \
	src/io/result_guest.c \
	src/io/result_guest.h \
	src/io/result_layout.c \
	src/io/result_layout.h \
	src/io/result_pack.c \
	src/io/result_pack.h \
	src/io/result_reader.c \
	src/io/result_reader.h \
	src/io/result_reopen.c \
	src/io/result_reopen.h \
	src/io/result_target.c \
	src/io/result_target.h \
	src/io/result_values.c \
	src/io/result_values.h \
	src/io/sheltered_call.c \
	src/io/sheltered_call.h \
	src/io/source.c \
	src/io/source.h \
	src/io/stack.c \
	src/io/stack.h \
	src/io/stack_writer.c \
	src/io/stack_writer.h \
	src/io/staging.c \
	src/io/staging.h \
	src/io/strided_copy.h \
	src/io/survey.c \
	src/io/survey.h \
	src/io/tiff_page.c \
	src/io/tiff_page.h \
	src/io/tiff_samples.c \
	src/io/tiff_samples.h \
	src/io/undo_record.c \
	src/io/undo_record.h \
	src/io/unshuffle.h \
	src/io/virtual.c \
	src/io/virtual.h \
	src/plot/align_figure.c \
	src/plot/canvas.h \
	src/plot/canvas_absent.c \
	src/plot/canvas_cairo.c \
	src/plot/colour.c \
	src/plot/colour.h \
	src/plot/correlogram_figure.c \
	src/plot/figure.c \
	src/plot/figure.h \
	src/plot/flow_figure.c \
	src/plot/flow_layer.c \
	src/plot/flow_layer.h \
	src/plot/input_frames.c \
	src/plot/input_frames.h \
	src/plot/lettering.c \
	src/plot/lettering.h \
	src/plot/match_figure.c \
	src/plot/panel.c \
	src/plot/panel.h

if HAVE_MPI
libslabcorr_a_SOURCES += src/engine/messaging_mpi.c
else
libslabcorr_a_SOURCES += src/engine/messaging_absent.c
endif

# Inner loops. These flags let them vectorise, and change no result.
libtuned_a_CFLAGS = $(AM_CFLAGS) -fno-math-errno -fno-trapping-math
libtuned_a_SOURCES = \
	kernels/backdrop/backdrop_cpu.c \
	kernels/clean/clean_cpu.c \
	kernels/coarse/coarse_cpu.c \
	kernels/common/frames.c \
	kernels/common/lanes_fft_cpu.c \
	kernels/common/patch_cpu.c \
	kernels/condition/condition_cpu.c \
	kernels/correlate/abreast_cpu.c \
	kernels/correlate/abreast_search_cpu.c \
	kernels/correlate/correlate_cpu.c \
	kernels/correlate/plane_cpu.c \
	kernels/count/count_cpu.c \
	kernels/deform/deform_cpu.c \
	kernels/field/field_cpu.c \
	kernels/move/move_cpu.c \
	kernels/peaks/peaks_cpu.c \
	kernels/phase/phase_cpu.c \
	kernels/quantise/quantise_cpu.c \
	kernels/refine/refine_cpu.c \
	kernels/score/careful_cpu.c \
	kernels/score/quick_cpu.c \
	kernels/score/score_cpu.c \
	kernels/subsets/subsets_cpu.c \
	kernels/subshift/subshift_cpu.c \
	kernels/texture/texture_cpu.c \
	kernels/unpack/unpack_cpu.c \
	src/io/strided_copy.c \
	src/io/unshuffle.c

cuda_sources = \
	kernels/backdrop/backdrop_cuda.cu \
	kernels/clean/clean_cuda.cu \
	kernels/coarse/coarse_cuda.cu \
	kernels/common/cufft_library.cu \
	kernels/condition/condition_cuda.cu \
	kernels/correlate/correlate_cuda.cu \
	kernels/correlate/fused_cube.cu \
	kernels/correlate/fused_direct.cu \
	kernels/correlate/fused_square.cu \
	kernels/count/count_cuda.cu \
	kernels/deform/deform_cuda.cu \
	kernels/field/field_cuda.cu \
	kernels/move/move_cuda.cu \
	kernels/peaks/peaks_cuda.cu \
	kernels/phase/phase_cuda.cu \
	kernels/quantise/quantise_cuda.cu \
	kernels/refine/refine_cuda.cu \
	kernels/refine/refine_image.cu \
	kernels/refine/refine_volume.cu \
	kernels/score/careful_cuda.cu \
	kernels/score/quick_correlate.cu \
	kernels/score/quick_normalise.cu \
	kernels/score/score_cuda.cu \
	kernels/subsets/subsets_cuda.cu \
	kernels/subshift/subshift_cuda.cu \
	kernels/texture/texture_cuda.cu \
	kernels/unpack/unpack_cuda.cu

cuda_headers = \
	kernels/common/block_fft.cuh \
	kernels/common/cufft_library.cuh \
	kernels/common/launch.cuh \
	kernels/common/pair_sample.cuh \
	kernels/common/pixel_column.cuh \
	kernels/common/register_fft.cuh \
	kernels/common/strips.cuh \
	kernels/correlate/correlate_cuda.cuh \
	kernels/count/count_tiles.cuh \
	kernels/refine/refine_cuda.cuh \
	kernels/score/score_cuda.cuh

if HAVE_CUDA
libgpu_a_SOURCES = src/device/cuda.c kernels/common/cuda_kernels.c $(cuda_sources) $(cuda_headers)
lint_nvcc = $(NVCC)
else
libgpu_a_SOURCES = src/device/cuda_absent.c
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
	tests/backdrop-cpu.suite \
	tests/backdrop-gpu.suite \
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
	tests/unpack-cpu.suite \
	tests/unpack-gpu.suite \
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
	tests/crew.suite \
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
tests_libsupport_a_SOURCES = \
	kernels/clean/clean_reference.c \
	kernels/coarse/coarse_reference.c \
	kernels/common/pair_reference.c \
	kernels/condition/condition_reference.c \
	kernels/correlate/correlate_reference.c \
	kernels/count/count_reference.c \
	kernels/deform/deform_reference.c \
	kernels/move/move_reference.c \
	kernels/peaks/peaks_reference.c \
	kernels/phase/phase_reference.c \
	kernels/quantise/quantise_reference.c \
	kernels/refine/refine_reference.c \
	kernels/score/score_reference.c \
	kernels/subsets/subsets_reference.c \
	kernels/subshift/subshift_reference.c \
	kernels/unpack/unpack_reference.c \
	tests/support/awkward.c \
	tests/support/awkward.h \
	tests/support/command.c \
	tests/support/command.h \
	tests/support/datasets.c \
	tests/support/datasets.h \
	tests/support/footage.c \
	tests/support/footage.h \
	tests/support/movie.c \
	tests/support/movie.h \
	tests/support/pairs.c \
	tests/support/pairs.h \
	tests/support/pixels.c \
	tests/support/pixels.h \
	tests/support/testing.c \
	tests/support/testing.h \
	tests/support/trial.c \
	tests/support/trial.h

tests_suites_CPPFLAGS = $(test_cppflags)
tests_suites_LDADD = tests/libsupport.a $(LDADD) $(CMOCKA_LIBS)
tests_suites_SOURCES = \
	tests/suites.c \
	tests/input/encoders.c \
	tests/input/encoders.h \
	tests/input/forms.c \
	tests/input/forms.h \
	tests/input/reading.c \
	tests/input/reading.h \
	tests/input/test_along_time.c \
	tests/input/test_names.c \
	tests/input/test_options.c \
	tests/input/test_random_reads.c \
	tests/input/test_refusals.c \
	tests/input/test_storage.c \
	tests/input/test_virtual.c \
	tests/kernels/test_backdrop.c \
	tests/kernels/test_clean.c \
	tests/kernels/test_coarse.c \
	tests/kernels/test_condition.c \
	tests/kernels/test_correlate.c \
	tests/kernels/test_count.c \
	tests/kernels/test_deform.c \
	tests/kernels/test_field.c \
	tests/kernels/test_move.c \
	tests/kernels/test_peaks.c \
	tests/kernels/test_phase.c \
	tests/kernels/test_quantise.c \
	tests/kernels/test_refine.c \
	tests/kernels/test_score.c \
	tests/kernels/test_subsets.c \
	tests/kernels/test_subshift.c \
	tests/kernels/test_texture.c \
	tests/kernels/test_unpack.c \
	tests/regression/alignment.c \
	tests/regression/alignment.h \
	tests/regression/background.c \
	tests/regression/background.h \
	tests/regression/fields.c \
	tests/regression/fields.h \
	tests/regression/splitting.c \
	tests/regression/splitting.h \
	tests/regression/test_align.c \
	tests/regression/test_align_images.c \
	tests/regression/test_align_runs.c \
	tests/regression/test_command_line.c \
	tests/regression/test_compress.c \
	tests/regression/test_config.c \
	tests/regression/test_correlogram.c \
	tests/regression/test_demo.c \
	tests/regression/test_devices.c \
	tests/regression/test_disk_faults.c \
	tests/regression/test_engine.c \
	tests/regression/test_export.c \
	tests/regression/test_fake_gpus.c \
	tests/regression/test_flow.c \
	tests/regression/test_flow_dic.c \
	tests/regression/test_flow_runs.c \
	tests/regression/test_flow_stacks.c \
	tests/regression/test_gpu_decoding.c \
	tests/regression/test_import.c \
	tests/regression/test_installed.c \
	tests/regression/test_limits.c \
	tests/regression/test_long_runs.c \
	tests/regression/test_match.c \
	tests/regression/test_output.c \
	tests/regression/test_plot.c \
	tests/regression/test_resume.c \
	tests/unit/test_arena.c \
	tests/unit/test_console.c \
	tests/unit/test_crew.c \
	tests/unit/test_file.c \
	tests/unit/test_identity.c \
	tests/unit/test_journal.c \
	tests/unit/test_option.c \
	tests/unit/test_range_set.c \
	tests/unit/test_sharing.c \
	tests/unit/test_size.c \
	tests/unit/test_text.c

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
