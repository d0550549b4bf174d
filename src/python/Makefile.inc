EXTRA_DIST += \
	%D%/slabcorr/__init__.py \
	%D%/slabcorr/_analyses.py \
	%D%/slabcorr/_calls.py \
	%D%/slabcorr/_dlpack.py \
	%D%/slabcorr/_library.py \
	%D%/slabcorr/_options.py \
	%D%/slabcorr/_result.py \
	%D%/slabcorr/py.typed
