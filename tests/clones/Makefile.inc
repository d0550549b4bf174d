# The program and the suites once more for each narrower vector clone.

tests_suites_SOURCES += %D%/test_clones.c
EXTRA_DIST += %D%/limit.c

if HAVE_CLONES
clones = avx2 baseline
endif
clone_programs = $(clones:%=%D%/slabcorr-%)
clone_suite_programs = $(clones:%=%D%/suites-%)
link_clone = $(AM_V_CCLD)$(LINK) -DCLONE='"$*"' -DKEEPS_$* -Wl,--wrap=__cpu_indicator_init $<

$(clone_programs): %D%/slabcorr-%: %D%/limit.c slabcorr$(EXEEXT)
	$(link_clone) $(slabcorr_OBJECTS) $(LDADD) $(LIBS)
$(clone_suite_programs): %D%/suites-%: %D%/limit.c tests/suites$(EXEEXT)
	$(link_clone) $(tests_suites_OBJECTS) $(tests_suites_LDADD) $(LIBS)

# Their rates on the CPU, beside the widest's.
bench-clones: slabcorr$(EXEEXT) $(clone_programs)
	for program in $^; do \
		echo "$$program"; $(top_srcdir)/tests/bench/rates.sh ./$$program $(BENCH_FOLDER) cpu || exit; \
	done
.PHONY: bench-clones

CLEANFILES += $(clone_programs) $(clone_suite_programs)
