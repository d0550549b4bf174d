if HAVE_CMOCKA
check_LIBRARIES = %D%/libsupport.a %D%/fake_cuda/libfake.a
check_PROGRAMS = %D%/suites %D%/engine/suites %D%/fake_cuda/slabcorr %D%/faulty_disk/slabcorr
check_SCRIPTS = $(planted_programs) $(clone_suite_programs)
TESTS = @SUITE_FILES@
else
check-local:
	@echo "make check needs cmocka: install libcmocka-dev and configure again" >&2; exit 1
endif

test_cppflags = $(AM_CPPFLAGS) -I$(top_srcdir)/tests $(CMOCKA_CFLAGS)

tests_libsupport_a_CPPFLAGS = $(test_cppflags)

tests_suites_CPPFLAGS = $(test_cppflags)
tests_suites_LDADD = %D%/libsupport.a $(LDADD) $(CMOCKA_LIBS)
tests_suites_SOURCES = %D%/suites.c

EXTRA_PROGRAMS =
EXTRA_DIST += %D%/docs_commands.sh %D%/docs_stand_ins.py %D%/installed_demo.sh \
	%D%/kill_and_resume.sh

installed_files = $(man1dir)/slabcorr.1 $(completiondir)/slabcorr $(docdir)/LICENSE \
	$(docdir)/README.md $(pages:$(srcdir)/%=$(docdir)/%)

installcheck-local:
	for file in $(installed_files); do \
		test -s "$(DESTDIR)$$file" || { echo "$$file is not installed" >&2; exit 1; }; \
	done
	$(top_srcdir)/%D%/installed_demo.sh '$(DESTDIR)$(bindir)/slabcorr$(EXEEXT)' \
		'$(DESTDIR)$(exampledir)'
	CC='$(CC) $(CFLAGS)' $(top_srcdir)/%D%/library/installed.sh '$(DESTDIR)' '$(libdir)'

AM_TESTS_ENVIRONMENT = SLABCORR=$(abs_top_builddir)/slabcorr; export SLABCORR; \
	SLABCORR_SOURCE=$(abs_top_srcdir); export SLABCORR_SOURCE;

include %D%/bench/Makefile.inc
include %D%/clones/Makefile.inc
include %D%/engine/Makefile.inc
include %D%/fake_cuda/Makefile.inc
include %D%/faulty_disk/Makefile.inc
include %D%/fuzz/Makefile.inc
include %D%/input/Makefile.inc
include %D%/kernels/Makefile.inc
include %D%/library/Makefile.inc
include %D%/regression/Makefile.inc
include %D%/support/Makefile.inc
include %D%/unit/Makefile.inc

# Each SUITE line gives an empty .suite file, or one for each device, which names it to its program.
suites_in = $(shell cd $(srcdir) && sed -n \
	-e 's|^SUITE.\([a-z0-9_]*\),.*true.;|tests/\1-cpu tests/\1-gpu|p' \
	-e 's|^SUITE.\([a-z0-9_]*\),.*|tests/\1|p' $(1))
engine_suites := $(call suites_in,$(tests_engine_suites_SOURCES))
all_suites := $(call suites_in,$(tests_suites_SOURCES) $(tests_engine_suites_SOURCES))

# These also run with each narrower vector clone.
vector_sources = $(filter %D%/kernels/% %D%/clones/% %/test_storage.c %/test_arrays.c, \
	$(tests_suites_SOURCES))
vector_suites := $(filter-out %-gpu,$(patsubst %-cpu,%,$(call suites_in,$(vector_sources))))
suite_files = $(all_suites:=.suite) $(foreach clone,$(clones),$(vector_suites:=-$(clone).suite))
clone_suffix = $(filter $(clones:%=-%),$(subst -, -,$*))

TEST_EXTENSIONS = .suite
SUITE_LOG_COMPILER = $(if $(filter $*,$(engine_suites)),%D%/engine/suites, \
	$(if $(clone_suffix),%D%/clones/suites$(clone_suffix),%D%/suites))
SUITE_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh

$(suite_files):
	@touch $@

CLEANFILES += $(suite_files) $(EXTRA_PROGRAMS)
