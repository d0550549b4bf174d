# The rates of the standard workloads. It needs h5py and SciPy, and a folder with 20 GB free.
BENCH_FOLDER = bench-data
BENCH_DEVICES = auto
bench: slabcorr$(EXEEXT)
	$(top_srcdir)/%D%/rates.sh ./slabcorr$(EXEEXT) $(BENCH_FOLDER) $(BENCH_DEVICES)
	$(top_srcdir)/%D%/real_use.py $(BENCH_FOLDER) ./slabcorr$(EXEEXT) --devices $(BENCH_DEVICES)
.PHONY: bench

# Built on request: make tests/bench/read_bench tests/bench/sparse_bench
EXTRA_PROGRAMS += %D%/read_bench %D%/sparse_bench
tests_bench_read_bench_CPPFLAGS = $(test_cppflags)
tests_bench_read_bench_SOURCES = %D%/read_bench.c tests/input/encoders.c
tests_bench_sparse_bench_CPPFLAGS = $(test_cppflags)
tests_bench_sparse_bench_SOURCES = %D%/sparse_bench.c tests/input/encoders.c

EXTRA_DIST += \
	%D%/align_accuracy.py \
	%D%/align_models.py \
	%D%/correlogram_speed.py \
	%D%/field_peers.py \
	%D%/flow_accuracy.py \
	%D%/flow_trust.py \
	%D%/formats_speed.py \
	%D%/peer_dynamics.py \
	%D%/peer_search.py \
	%D%/peers.py \
	%D%/python_speed.py \
	%D%/rates.sh \
	%D%/real_use.py \
	%D%/scaling.sh \
	%D%/search_speed.py
