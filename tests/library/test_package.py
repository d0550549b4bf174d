"""The Python package against the program, which SLABCORR names. `make check-python` runs this.

SLABCORR_DEVICES chooses the devices. Tests of arrays on a GPU need that, and PyTorch or CuPy.
"""

import contextlib
import gc
import inspect
import json
import locale
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest
import slabcorr

PROGRAM = os.environ.get("SLABCORR", "slabcorr")
DEVICES = os.environ.get("SLABCORR_DEVICES", "cpu")
SPOT = {"template": "gauss:2"}
CALLS = {
    "match": ("--template disk:2.5 --roi 8:,:90", {"template": "disk:2.5", "roi": np.s_[8:, :90]}),
    "match turned": (
        "--template more.h5:/template --rotations more.h5:/angles --mask more.h5:/mask",
        {"template": "@template", "rotations": [0, 30.5, 200], "mask": "@mask"},
    ),
    "align": ("--write-images --frames 1:9:2", {"write_images": True, "frames": slice(1, 9, 2)}),
    "align to an image": (
        "--reference more.h5:/dark --dark more.h5:/dark --scan-shape 3x4",
        {"reference": "@dark", "dark": "@dark", "scan_shape": (3, 4)},
    ),
    "flow": ("--window 48,24 --time-step 2ms", {"window": np.array([48, 24]), "time_step": "2ms"}),
    "flow from the first": (
        "--pairs first --method dic --mask more.h5:/masks",
        {"pairs": "first", "method": "dic", "mask": "@masks"},
    ),
    "correlogram": (
        "--range 0:256 --offsets 0,1;1,-1",
        {"range": (0, 256), "offsets": [(0, 1), (1, -1)], "features": False},
    ),
    "dynamics": (
        "--regions more.h5:/regions --monitor more.h5:/monitor --two-time 1",
        {"regions": "@regions", "monitor": "@monitor", "two_time": 1},
    ),
    "dynamics by ddm": ("--method ddm --fit none", {"method": "ddm", "fit": "none"}),
}
OF_NXXPCS = {"storage_mode", "baseline_reference", "time_origin_location", "populated_elements"}
VIEWS = {
    "dense": lambda a: a,
    "cut": lambda a: a[1:, 3:, 8:-8],
    "stepped": lambda a: a[::2, ::2, 1::2],
    "turned": lambda a: a.swapaxes(1, 2),
    "scan": lambda a: a.reshape(3, 4, *a.shape[1:])[:, 1:],
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    """Speckles that drift, which are also in in.h5."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(int(os.environ.get("SLABCORR_TEST_SEED", 1)))
    scene = rng.random((96, 112))
    for axis in 0, 1, 0, 1:
        scene = scene + np.roll(scene, 1, axis)
    scene = np.clip(120 + 35 * (scene - scene.mean()) / scene.std(), 0, 230)
    frames = rng.poisson([np.roll(scene, (n // 2, n), (0, 1)) for n in range(12)]).astype("u2")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("images", data=frames, **hdf5plugin.Bitshuffle())
    return frames


@pytest.fixture
def images(frames):
    y, x = np.indices(frames.shape[1:])
    images = {
        "template": frames[0, 10:25, 30:45],
        "angles": np.array([0, 30.5, 200]),
        "mask": (y == 40) | (x == 7),
        "masks": np.broadcast_to((x < 9).astype("u1"), frames.shape),
        "dark": frames[0] / 8,
        "regions": 1 + x // 60,
        "monitor": np.linspace(1, 2, len(frames)),
    }
    with h5py.File("more.h5", "w") as file:
        file.update(images)
    return images


def call(name, source, images=None, convert=np.asarray, **keywords):
    for key, value in (CALLS[name][1] if images else {}).items():
        is_image = isinstance(value, str) and value.startswith("@")
        keywords[key] = convert(images[value[1:]]) if is_image else value
    return getattr(slabcorr, name.split()[0])(source, **{"devices": DEVICES} | keywords)


def assert_same(got, known):
    assert set(got) == set(known) and len(got) > 2
    for name, array in known.items():
        np.testing.assert_array_equal(got[name], array, err_msg=name, strict=True)


def plain(attributes):
    return {name: np.asarray(value).tolist() for name, value in attributes.items()}


@pytest.mark.parametrize("name", CALLS)
def test_arrays_give_the_programs_datasets_and_attributes(frames, images, name, capfd):
    analysis = name.split()[0]
    words = [analysis, "in.h5", *CALLS[name][0].split(), "--devices", DEVICES, "-o", "out.h5"]
    subprocess.run([PROGRAM, *words], check=True, capture_output=True)
    np.save("in.npy", frames)
    frames = np.load("in.npy", mmap_mode="r")  # a write to it would end the process
    got, opened = call(name, frames, images), slabcorr.open("out.h5")
    assert sorted(os.listdir()) == ["in.h5", "in.npy", "more.h5", "out.h5"]
    assert capfd.readouterr() == ("", "")
    with h5py.File("out.h5") as file:
        group = file[analysis]
        for result in opened, call(name, Path("in.h5"), images, output="mine.h5"):
            assert_same(result, {key: value[()] for key, value in group.items()})
            assert result.attrs_of == {key: plain(value.attrs) for key, value in group.items()}
        assert opened.attrs == plain(group.attrs)
    assert_same(got, opened)
    for key, about in opened.attrs_of.items():
        assert got.attrs_of[key] == {name: about[name] for name in about.keys() - OF_NXXPCS}
    assert set(got.attrs) == set(opened.attrs) - {"identity"}


@pytest.mark.parametrize("name", ["align", "flow"])
def test_threads_plan_an_array_as_one_plans_its_file(frames, name):
    """Frames large enough to share out, with what planning seeks: blanks, lines, stuck pixels."""
    rng = np.random.default_rng(frames[0, 0, 0])
    large = np.tile(frames, (2, 4, 4)) + rng.poisson(20, (24, 384, 448)).astype("u2")
    large += rng.integers(0, 60, 448, "u2")
    large[:, 100, 200] = 30000
    large[[0, 5, 11]] = 7
    np.save("large.npy", large)
    known = call(name, "large.npy", threads=1)
    assert (known.status == 0).any()
    assert_same(call(name, large, threads=5), known)


def test_a_files_scale_is_in_the_attributes(frames):
    with h5py.File("in.h5", "a") as file:
        file["images"].attrs.update(pixel_size=[1.0, 0.5, 0.5], pixel_size_units="um")
        file["images"].attrs.update(time_step=0.25, time_step_units="s", slabcorr_axes="tyx")
    got, stored = call("align", "in.h5").attrs, call("align", "in.h5", output="out.h5").attrs
    names = [name for name in stored if name.startswith("input_")]
    assert len(names) == 4 and [got[name] for name in names] == [stored[name] for name in names]


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "i4", "u8", "f2", ">f8"])
def test_any_type_and_strides_serve(frames, dtype):
    records = np.zeros(frames.shape, [("gap", "u1"), ("pixel", dtype)])
    records["pixel"] = frames // 2 if dtype != "?" else frames > 120
    view = records["pixel"][::-1, :, ::-2]
    np.save("in.npy", view)
    assert_same(call("match", view, **SPOT), call("match", "in.npy", **SPOT))


def test_what_numpy_can_convert_serves(frames):
    class Picture:
        def __array__(self, dtype=None, copy=None):
            return frames[0, :9, :9]

    got = call("match", list(frames), template=Picture())
    assert_same(got, call("match", frames, template=frames[0, :9, :9]))
    got = call("dynamics", frames, method="ddm", skip_frames=[])
    assert_same(got, call("dynamics", frames, method="ddm"))
    assert_same(call("flow", frames, pixel_size=(2, 3)), call("flow", frames, pixel_size="2x3"))


def test_a_stored_result_tells_that_its_input_was_an_array(frames):
    call("match", frames, output="out.h5", **SPOT)
    Path("job.ini").write_text(slabcorr.open("out.h5").attrs["config"])
    with pytest.raises(slabcorr.Refused, match="^<input array> was in the memory"):
        slabcorr.match(config="job.ini")


@pytest.fixture(params=["torch", "cupy"])
def to_gpu(request):
    if DEVICES == "cpu":
        pytest.skip("it needs a GPU")
    module = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda array: module.from_numpy(np.array(array)).cuda()
    return module.asarray


@pytest.mark.parametrize("name", CALLS)
def test_arrays_on_a_gpu_give_the_same_bits(frames, images, to_gpu, name):
    source = to_gpu(frames)
    assert_same(call(name, source, images, to_gpu), call(name, frames, images))
    assert source.tolist() == frames.tolist()


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("form", VIEWS)
def test_any_view_on_a_gpu_is_read_there(frames, to_gpu, form, dtype):
    frames = (frames // 2).astype(dtype)
    view, known = VIEWS[form](to_gpu(frames)), VIEWS[form](frames)
    got = call("match", view, stats="stats.json", batch=5, **SPOT)
    assert_same(got, call("match", known, **SPOT))
    assert json.loads(Path("stats.json").read_text())["devices"][0]["bytes_copied_in"] == 0
    assert_same(call("align", view, devices="cpu"), call("align", known, devices="cpu"))


@pytest.mark.parametrize(
    ("keywords", "kind", "cause"),
    [
        ({"peeks": None}, TypeError, "nearest is peaks"),
        ({"peaks": {3}}, TypeError, "peaks cannot be a set"),
        ({"peaks": 2.5}, slabcorr.Refused, "--peaks"),
        ({"frames": [0, 5, 9]}, slabcorr.Refused, "A:B"),
        ({"devices": [[0], [1]]}, slabcorr.Refused, "devices takes .*list of lists"),
        ({"mask": "a\0b"}, slabcorr.Refused, "null"),
        ({"mask": Path("none")}, slabcorr.Refused, "none"),
        ({"mask": np.zeros((3, 3))}, slabcorr.Refused, "<mask array>.*96x112"),
        ({"input": np.zeros((0, 9, 9))}, slabcorr.Refused, "empty"),
        ({"input": np.zeros((9, 9), "U1")}, slabcorr.Refused, "not plain numbers"),
        ({"input": np.ma.masked_less(np.eye(20), 1)}, slabcorr.Refused, "mask would be lost"),
        ({"bank": [np.ma.masked_less(np.eye(9), 1)]}, slabcorr.Refused, "mask would be lost"),
        ({"output": False}, TypeError, "output takes FILE"),
        ({"mask": {"a": 1}}, TypeError, "name of its file"),
        ({"stats": "-"}, slabcorr.Refused, "prints nothing"),
        ({"input": "in.h5", "each": True}, slabcorr.Refused, "needs an output"),
    ],
)
def test_what_cannot_be_meant_is_refused_by_name(frames, keywords, kind, cause):
    with pytest.raises(kind, match=cause):
        slabcorr.match(**{"input": frames} | SPOT | keywords)


def test_each_and_configs_work_as_for_the_program(frames):
    np.save("a.npy", frames)
    Path("job.ini").write_text(slabcorr.match(peaks=3, print_config=True, **SPOT).attrs["config"])
    steps = []
    options = {"config": "job.ini", "each": True, "output": "all", "progress": steps.append}
    names = call("match", ["a.npy", Path("in.h5")], **options)
    assert sum(steps) == 2 * len(frames)
    assert names.attrs["results"] == ["all/a.match.h5", "all/in.match.h5"]
    for name in names.attrs["results"]:
        assert_same(slabcorr.open(name), call("match", frames, peaks=3, **SPOT))


def test_resume_refuses_a_changed_reference_outside_the_frames(frames):
    options = {"reference": 0, "frames": "2:", "output": "out.h5", "resume": True}
    assert_same(call("align", frames, **options), call("align", frames, **options))
    moved = np.concatenate([np.roll(frames[:1], 3, 1), frames[1:]])
    with pytest.raises(slabcorr.Refused, match="pixels was"):
        call("align", moved, **options)


def test_resume_refuses_the_same_values_in_another_shape(frames):
    template, options = frames[0, :12, :16].copy(), {"output": "out.h5", "resume": True}
    call("match", frames, template=template, **options)
    with pytest.raises(slabcorr.Refused, match="<template array> was 12x16"):
        call("match", frames, template=template.reshape(16, 12), **options)


def test_open_passes_over_links_that_lead_nowhere(frames):
    known = call("match", frames, output="out.h5", **SPOT)
    with h5py.File("out.h5", "a") as file:
        file["match/soft"] = h5py.SoftLink("/gone/too")
        file["match/external"] = h5py.ExternalLink("gone.h5", "/images")
    assert_same(slabcorr.open("out.h5"), known)


def test_progress_counts_up_in_either_form(frames):
    totals, steps = [], []
    call("align", frames, progress=lambda done, total: totals.append((done, total)))
    call("align", frames, progress=steps.append)
    assert totals == sorted(totals) and totals[-1] == (sum(steps), sum(steps))
    assert sum(steps) > len(frames)


@pytest.mark.parametrize("how", ["signal", "exception"])
def test_a_call_stops_and_the_next_works(frames, how):
    def stop(*_):
        if how == "signal":
            return signal.raise_signal(signal.SIGINT)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    endless = np.broadcast_to(frames[0], (100_000, *frames.shape[1:]))
    with pytest.raises(KeyboardInterrupt):
        call("match", endless, peaks=1, output="out.h5", progress=stop, **SPOT)
    assert sorted(os.listdir()) == ["in.h5", "out.h5.partial"]
    assert call("match", frames, **SPOT).count.all()


def test_a_warning_points_at_the_call(frames):
    frames[1:] = 0
    with pytest.warns(UserWarning) as caught:
        got = call("match", frames, template=frames[0, 1:, 1:])
    assert caught[0].filename == __file__ and str(caught[0].message) in got.attrs["warnings"]
    assert "11 blank" in repr(got) and "12x10x2 float" in repr(got)


def test_arrays_are_not_copied_and_not_kept(frames):
    source = frames.copy()
    got, alive = call("align", source), weakref.ref(source)
    mean, copy = got.mean, pickle.loads(pickle.dumps(got))
    del got, source
    slabcorr.release()
    gc.collect()
    call("align", frames[::-1] * 2)
    assert alive() is None and not mean.flags.owndata and mean.flags.writeable
    np.testing.assert_array_equal(mean, copy.mean)


def test_a_refused_call_keeps_no_array(frames):
    source = frames.copy()
    alive = weakref.ref(source)
    gc.disable()
    try:
        with contextlib.suppress(slabcorr.Refused):
            call("match", source, template=np.ones((5, 5)))
        del source
        slabcorr.release()
        assert alive() is None
    finally:
        gc.enable()


def test_threads_do_not_mix(frames):
    def align(n):
        return call("align", np.roll(frames, n, 0), reference="first")

    with ThreadPoolExecutor(4) as pool:
        for n, got in enumerate(list(pool.map(align, range(6)))):
            assert_same(got, align(n))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_is_told_what_to_do(frames):
    call("align", frames)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(slabcorr.Failed, match="forked.*spawn"):
            pool.apply_async(slabcorr.align, [frames]).get(60)


def test_a_decimal_comma_changes_no_number(frames, monkeypatch):
    keywords = {"template": "gauss:1.5", "threshold": 0.25}
    known = call("match", frames, **keywords)
    Path("comma").write_text('LC_NUMERIC\ndecimal_point ","\ngrouping -1\nEND LC_NUMERIC\n')
    subprocess.run(["localedef", "-c", "-i", "./comma", "./xx"], check=False, capture_output=True)
    monkeypatch.setenv("LOCPATH", os.getcwd())
    locale.setlocale(locale.LC_NUMERIC, "xx")
    try:
        assert locale.str(0.5) == "0,5"
        assert_same(call("match", frames, **keywords), known)
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")


def test_other_libraries_may_come_afterwards(frames):
    script = f"""if True:
        import importlib.util, numpy, slabcorr
        first = slabcorr.align("in.h5", devices={DEVICES!r})
        import h5py, hdf5plugin
        with h5py.File("again.h5", "w") as file, h5py.File("in.h5") as source:
            file.create_dataset("images", data=source["images"], **hdf5plugin.Zstd())
        if {DEVICES!r} != "cpu" and all(map(importlib.util.find_spec, ["torch", "cupy"])):
            import cupy, torch
            assert torch.fft.fft(torch.ones(4).cuda())[0] == cupy.fft.fft(cupy.ones(4))[0].item()
        assert (slabcorr.align("again.h5", devices={DEVICES!r}).shift == first.shift).all()
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_signatures_docstrings_and_stubs_have_the_options():
    assert "min_distance" in inspect.signature(slabcorr.match).parameters
    assert "two_time : B, default none" in slabcorr.dynamics.__doc__
    api = pytest.importorskip("mypy.api")
    lines = [
        "import numpy, slabcorr",
        "found = slabcorr.flow(numpy.eye(9), window=[64, 32], mask='m.tif', progress=print)",
        "print(found.displacement.shape, found.attrs['config'], slabcorr.open('a').items())",
        "slabcorr.match('in.h5', peeks=3)",
        "slabcorr.align('in.h5', write_images=3)",
    ]
    cache = Path(sys.prefix, "mypy-cache")
    report = api.run(["--strict", f"--cache-dir={cache}", "-c", "\n".join(lines)])[0]
    assert [line.split(":")[1] for line in report.splitlines() if "error:" in line] == ["4", "5"]
