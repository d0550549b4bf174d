libcore_a_SOURCES += \
	%D%/align.c \
	%D%/align.h \
	%D%/batches.c \
	%D%/blur.c \
	%D%/centre.c \
	%D%/chain.c \
	%D%/earlier.c \
	%D%/fields.c \
	%D%/glow.c \
	%D%/glow_motion.c \
	%D%/lattice.c \
	%D%/measuring.c \
	%D%/models.c \
	%D%/noise_tiles.c \
	%D%/options.c \
	%D%/outputs.c \
	%D%/passes.c \
	%D%/patterns.c \
	%D%/ripple.c \
	%D%/sample.c \
	%D%/shifts.c \
	%D%/spectra.c \
	%D%/spectra.h \
	%D%/steady_values.c \
	%D%/still_part.c \
	%D%/still_votes.c \
	%D%/still_votes.h \
	%D%/summary.c \
	%D%/survey.c \
	%D%/survey.h \
	%D%/worker.h

libtuned_a_SOURCES += \
	%D%/images.c \
	%D%/prescan.c
