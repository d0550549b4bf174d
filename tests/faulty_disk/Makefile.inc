# The program on a disk that fails when it is told to.
tests_faulty_disk_slabcorr_SOURCES = src/main.c %D%/faults.c
