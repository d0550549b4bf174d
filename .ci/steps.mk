# The steps of .ci/run. Their own makes draw on the same jobs, so no core idles while one is left.
# Those that divide least come first.
steps = quickstart python distribution fuzz docs kills hdf5-versions lint architectures

.PHONY: all $(steps)
all: $(steps)

step = .ci/step $@
python_folder := $(or $(XDG_CACHE_HOME),$(wildcard ~)/.cache)/slabcorr/python
with_python = env PATH='$(python_folder)/bin':"$$PATH"

# The README's test command. It also installs the dependencies, and makes configure.
quickstart:
	+@$(step) build-aux/quickstart check --enable-werror $(if $(filter true,$(CI)),--enable-all)

python:
	@$(step) build-aux/python-tools

distribution hdf5-versions fuzz: quickstart
	+@$(step) .ci/$@

docs: quickstart python
	@$(step) $(with_python) PYTHONPATH=$(CURDIR)/build/python tests/docs_commands.sh build/slabcorr

kills: quickstart
	@$(step) tests/kill_and_resume.sh build/slabcorr 12

lint: quickstart python
	+@$(step) $(with_python) build-aux/lint build

architectures: quickstart
	+@$(step) $(MAKE) -s -C build -f Makefile -f ../build-aux/lint.mk architectures
