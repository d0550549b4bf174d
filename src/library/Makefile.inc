libcore_a_SOURCES += \
	%D%/about.c \
	%D%/each.c \
	%D%/each.h \
	%D%/job.c \
	%D%/job.h \
	%D%/result.c \
	%D%/result.h \
	%D%/run.c \
	%D%/stats.c \
	%D%/stats.h \
	%D%/tensor.c \
	%D%/tensor.h \
	%D%/trace.c \
	%D%/trace.h

include_HEADERS = %D%/slabcorr.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = slabcorr.pc
EXTRA_DIST += %D%/exports.map %D%/slabcorr.pc.in
CLEANFILES += slabcorr.pc

# It is made every time, since make install may be given another prefix.
slabcorr.pc: %D%/slabcorr.pc.in
	@sed 's|%prefix%|$(prefix)|; s|%libdir%|$(libdir)|; s|%includedir%|$(includedir)|; s|%version%|$(VERSION)|' \
		$< >$@.new && mv -f $@.new $@
.PHONY: slabcorr.pc

# The shared library is the archives that the program links. Libtool would reorder them and the
# system's libraries, so it is given all as flags. It counts versions as CURRENT:REVISION:AGE.
lib_LTLIBRARIES = libslabcorr.la
libslabcorr_la_SOURCES =
libslabcorr_la_LIBADD =
EXTRA_libslabcorr_la_DEPENDENCIES = $(library_archives) %D%/exports.map
shared_link = -Wl,--whole-archive $(library_archives) -Wl,--no-whole-archive $(system_libraries) \
	$(CUDA_LIBS) -Wl,--version-script=$(top_srcdir)/%D%/exports.map
libslabcorr_la_LDFLAGS = -version-info 0:0:0 $(foreach word,$(shared_link),-Xcompiler $(word))
