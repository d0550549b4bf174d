include %D%/input/Makefile.inc
include %D%/kernels/Makefile.inc
include %D%/regression/Makefile.inc
include %D%/support/Makefile.inc
include %D%/unit/Makefile.inc
