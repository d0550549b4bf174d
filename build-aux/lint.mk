# The checks that run file by file. make reads this after a build folder's Makefile, for its flags.
#
#   lint           what build-aux/lint runs
#   architectures  compiles the GPU code for the default architectures that the build leaves out

# Their findings differ between versions, so the version is fixed.
CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19

# Commands run among the sources and find config.h through the environment, so that all checkouts
# and build folders have the same stamps.
in_sources = cd $(top_srcdir) && CPATH=$(abs_top_builddir)$${CPATH:+:$$CPATH}
stamped = $(in_sources) build-aux/stamped
cache := $(or $(XDG_CACHE_HOME),$(wildcard ~)/.cache)/slabcorr

is_defined = $(shell grep 'define $(1) ' config.h)
version_of = $(firstword $(shell cd $(top_srcdir) && { $(1); } | sha256sum))
having = $(if $(2),$(shell cd $(top_srcdir) && grep -lE '$(1)' $(2)))
without = $(foreach file,$(2),$(if $(findstring $(1),$(file)),,$(file)))

lint_files := $(shell cd $(top_srcdir) && find src kernels tests .ci build-aux -type f ! -name '*~')
shell_files := $(filter-out build-aux/tap-driver.sh build-aux/ltmain.sh,$(sort $(filter %.sh %.bash,$(lint_files)) \
	$(call having,^..(/usr)?/bin/(env )?bash$$,$(lint_files))))
python_files := $(filter %.py,$(lint_files))

compiled_files := $(filter %.c %.cu,$(lint_files))
ifeq ($(call is_defined,HAVE_CUDA),)
compiled_files := $(call without,cuda,$(filter %.c,$(compiled_files)))
endif
ifeq ($(call is_defined,HAVE_MPI),)
compiled_files := $(call without,_mpi,$(compiled_files))
endif
ifneq ($(call is_defined,TARGET_CLONES),)
vector_files := $(call having,^.pragma,$(filter kernels/%.c src/%.c,$(compiled_files)))
endif

tidy_c := $(addprefix tidy/,$(filter %.c,$(compiled_files)))
tidy_cuda := $(addprefix tidy/,$(filter %.cu,$(compiled_files)))
vectors := $(addprefix vectors/,$(vector_files))
architectures := $(if $(strip $(CUDA_OTHER_ARCHS)),$(cuda_sources:%=architectures/%))
quick_checks = includes format shellcheck ruff mypy

.PHONY: lint architectures $(quick_checks) $(tidy_c) $(tidy_cuda) $(vectors) $(architectures)
lint: $(quick_checks) $(vectors) $(tidy_cuda) $(tidy_c)
architectures: $(architectures)

# run_on COMMAND, FILES
run_on = $(if $(strip $(2)),cd $(top_srcdir) && $(1) $(2))

includes:
	$(top_srcdir)/build-aux/check-includes
format:
	$(call run_on,$(CLANG_FORMAT) --dry-run --Werror,$(filter %.c %.h %.cu %.cuh,$(lint_files)))
shellcheck:
	$(call run_on,shellcheck,$(shell_files))
ruff:
	$(call run_on,ruff check --quiet --no-cache,$(python_files))
mypy:
	$(call run_on,mypy --strict --cache-dir $(cache)/mypy,$(filter-out tests/%,$(python_files)))

common_flags = -Isrc -Ikernels -Itests -DWITHOUT_CLONES
c_flags = $(common_flags) -Itests/fake_cuda -D_GNU_SOURCE \
	$(patsubst -I%,-isystem %,$(dependency_cppflags))
tidy_version := $(call version_of,$(CLANG_TIDY) --version; cat .clang-tidy)
tidy = $(CLANG_TIDY) --quiet $* -- -fno-caret-diagnostics

$(tidy_c): tidy/%:
	$(stamped) $(tidy_version) '$(CC) -E -std=c11 -fopenmp $(c_flags) $*' \
		$(tidy) -std=c11 -fopenmp $(c_flags) $(WARNING_CFLAGS)

vectors_version := $(call version_of,$(CC) --version; cat build-aux/check-vectors.py)
vector_compiler = $(CC) $(libtuned_a_CFLAGS) -O3 -mavx2 $(c_flags)

$(vectors): vectors/%:
	$(stamped) $(vectors_version) '$(vector_compiler) -E $*' \
		build-aux/check-vectors.py $* -- $(vector_compiler)

ifneq ($(call is_defined,HAVE_CUDA),)
toolkit := $(realpath $(dir $(realpath $(shell command -v $(NVCC))))..)
nvcc_version := $(call version_of,$(NVCC) --version; $(CC) --version)
cuda_preprocessor = '$(NVCC) -E $(nvcc_flags) $(common_flags) $*'

# clang includes a header that CUDA 13 no longer has, and needs nothing from it.
$(cache)/include/texture_fetch_functions.h:
	mkdir -p $(@D) && touch $@

$(tidy_cuda): tidy/%: $(cache)/include/texture_fetch_functions.h
	$(stamped) $(tidy_version) $(cuda_preprocessor) \
		$(tidy) $(common_flags) -x cuda -std=c++17 --cuda-host-only --cuda-path=$(toolkit) \
		-nocudalib -Wno-unknown-cuda-version -isystem $(toolkit)/include/cccl \
		-idirafter $(cache)/include

# What a GPU lacks, or has too little of, is an error however well the code is optimised.
nvcc_haste := $(if $(shell $(NVCC) --help | grep -e --Ofast-compile),--Ofast-compile=max)

# Our code only tells the oldest architecture from the rest, so its PTX and the newest stand for all.
# Each architecture's assembler then has its say.
gencode = -gencode=arch=compute_$(1),code=sm_$(2)
newest_arch = $(lastword $(CUDA_OTHER_ARCHS))
other_gencodes = $(call gencode,$(newest_arch),$(newest_arch)) \
	$(foreach arch,$(filter-out $(newest_arch),$(CUDA_OTHER_ARCHS)), \
		$(call gencode,$(firstword $(CUDA_OTHER_ARCHS)),$(arch)))

$(architectures): architectures/%:
	$(stamped) $(nvcc_version) $(cuda_preprocessor) \
		$(NVCC) $(nvcc_flags) $(nvcc_haste) -Isrc -Ikernels -fatbin -o /dev/null $* \
		$(other_gencodes)
endif
