# These suites run on the fake CUDA runtime, in their own process.
tests_engine_suites_CPPFLAGS = -I$(top_srcdir)/tests/fake_cuda $(test_cppflags)
tests_engine_suites_LDADD = tests/libsupport.a $(fake_libraries) $(system_libraries) $(CMOCKA_LIBS)
tests_engine_suites_SOURCES = \
	tests/suites.c \
	%D%/test_engine.c \
	%D%/test_parts.c \
	%D%/test_toys.c \
	%D%/toys.c \
	%D%/toys.h
