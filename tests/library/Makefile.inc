tests_suites_SOURCES += %D%/test_library.c
EXTRA_DIST += %D%/installed.sh %D%/test_package.py

# Installs the package in python/, on this build's library, and tests it there.
check-python: slabcorr$(EXEEXT) libslabcorr.la
	tools=$$($(top_srcdir)/build-aux/python-tools) && rm -rf python && \
	MAKEFLAGS= SLABCORR_BUILD=$(abs_top_builddir) "$$tools/pip" install --quiet --no-deps \
		--no-build-isolation --target python $(abs_top_srcdir) && \
	PYTHONPATH=$(abs_top_builddir)/python SLABCORR=$(abs_top_builddir)/slabcorr \
		"$$tools/python" -B -m pytest -q -p no:cacheprovider $(top_srcdir)/%D%
.PHONY: check-python

clean-local:
	rm -rf python
