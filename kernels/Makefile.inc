libslabcorr_a_SOURCES += %D%/stages.def

include %D%/background/Makefile.inc
include %D%/blank/Makefile.inc
include %D%/clean/Makefile.inc
include %D%/coarse/Makefile.inc
include %D%/common/Makefile.inc
include %D%/condition/Makefile.inc
include %D%/correlate/Makefile.inc
include %D%/count/Makefile.inc
include %D%/decode/Makefile.inc
include %D%/deform/Makefile.inc
include %D%/equalise/Makefile.inc
include %D%/features/Makefile.inc
include %D%/field/Makefile.inc
include %D%/hot/Makefile.inc
include %D%/move/Makefile.inc
include %D%/peaks/Makefile.inc
include %D%/phase/Makefile.inc
include %D%/polish/Makefile.inc
include %D%/quantise/Makefile.inc
include %D%/refine/Makefile.inc
include %D%/score/Makefile.inc
include %D%/subsets/Makefile.inc
include %D%/subshift/Makefile.inc
include %D%/texture/Makefile.inc
