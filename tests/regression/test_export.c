/* What export writes is what the result holds. */
#include <stdlib.h>
#include <string.h>

#include "regression/turning.h"
#include "support/command.h"
#include "support/datasets.h"

struct csv {
    size_t rows, columns;
    double *values;
};

static void store_noise(const char *file, const char *extents)
{
    struct random random = test_random(1);
    dataset_store(file, "images", dataset_random(&random, extents, 255), H5T_NATIVE_UINT8);
}

/* Noise that drifts differently along each axis of images or volumes. */
static void store_drift(const char *file, const char *extents)
{
    struct random random = test_random(2);
    struct test_dataset noise = dataset_random(&random, extents, 255),
                        input = dataset_make(extents);
    size_t pixels = input.count / input.extents[0], width = input.extents[input.rank - 1];
    for (size_t i = 0; i < input.count; i++)
        input.values[i] =
            noise.values[i % pixels + i / pixels * (width + 2)] + noise.values[i] / 16;
    dataset_store(file, "images", input, H5T_NATIVE_FLOAT);
}

static struct csv exported(const char *header)
{
    struct outcome outcome = shell("slabcorr export out.h5");
    expect(outcome.status == 0, "%s", outcome.err);
    assert_null(strstr(outcome.out, "nan"));
    struct csv csv = {occurrences(outcome.out, "\n") - 1, occurrences(header, ",") + 1};
    csv.values = test_memory(csv.rows * csv.columns, sizeof *csv.values);
    char *rest = outcome.out;
    assert_string_equal(strsep(&rest, "\n"), header);
    for (size_t i = 0; i < csv.rows * csv.columns; i++) {
        const char *field = strsep(&rest, (i + 1) % csv.columns ? "," : "\n");
        csv.values[i] = *field ? strtof(field, NULL) : NAN;
    }
    return csv;
}

static void expect_row(struct csv csv, size_t row, size_t first, const double *values, size_t count)
{
    expect(row < csv.rows, "there are only %zu rows", csv.rows);
    for (size_t i = 0; i < count; i++) {
        double got = csv.values[row * csv.columns + first + i];
        expect(is_near(got, values[i], 0), "row %zu, column %zu is %.9g, not %.9g", row, first + i,
               got, values[i]);
    }
}

static void expect_indices(struct csv csv, size_t row, const size_t *indices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        expect_row(csv, row, i, &(double){(double)indices[i]}, 1);
}

static double *stored(const char *path)
{
    return dataset_load("out.h5", path).values;
}

static void match_has_a_row_for_each_peak(void **state)
{
    (void)state;
    enum { PEAKS = 900 };
    store_noise("in.h5", "14x40x50");
    slabcorr_succeeds("match in.h5 --template gauss:1 --peaks %d --frames 2::2 --scan-shape 2x3",
                      PEAKS);
    struct csv csv = exported("frame,scan_y,scan_x,peak,y,x,score,amplitude");
    double *count = stored("match/count"), *position = stored("match/position"),
           *score = stored("match/score");
    size_t row = 0;
    for (size_t item = 0; item < 6; item++) {
        assert_in_range(count[item], 1, PEAKS - 1);
        for (size_t peak = 0; peak < (size_t)count[item]; peak++, row++) {
            expect_indices(csv, row, (size_t[]){2 + 2 * item, item / 3, item % 3, peak}, 4);
            expect_row(csv, row, 4, position + 2 * (item * PEAKS + peak), 2);
            expect_row(csv, row, 6, score + item * PEAKS + peak, 1);
        }
    }
    assert_int_equal(csv.rows, row);
    slabcorr_succeeds("match in.h5 --template gauss:1 --axes zyx");
    expect_row(exported("frame,peak,z,y,x,score,amplitude"), 1, 2, stored("match/position") + 3, 3);
}

static void align_leaves_unmeasured_shifts_empty(void **state)
{
    (void)state;
    store_drift("drift.h5", "4x48x48");
    struct test_dataset input = dataset_load("drift.h5", "images");
    memset(input.values + input.count / 4 * 3, 0, input.count / 4 * sizeof *input.values);
    dataset_store("in.h5", "images", input, H5T_NATIVE_FLOAT);
    slabcorr_succeeds("align in.h5 --reference first");
    struct csv csv = exported("frame,shift_y,shift_x,score,status,uncertainty_y,uncertainty_x");
    assert_int_equal(csv.rows, 4);
    expect_row(csv, 2, 1, stored("align/shift") + 4, 2);
    expect_row(csv, 3, 0, (double[]){3, NAN, NAN, NAN, 2, NAN, NAN}, 7);
}

static void flow_has_a_row_for_each_vector(void **state)
{
    (void)state;
    store_drift("in.h5", "3x64x96");
    slabcorr_succeeds("flow in.h5 --method dic --pixel-size 3 --time-step 2");
    struct csv csv =
        exported("pair,frame,second_frame,y,x,displacement_y,displacement_x,velocity_y,velocity_x,"
                 "strain_yy,strain_yx,strain_xy,strain_xx,score,peak_ratio,status,"
                 "uncertainty_y,uncertainty_x,reference_frame");
    assert_int_equal(csv.rows, dataset_load("out.h5", "flow/score").count);
    for (size_t row = 0, nodes = csv.rows / 2; row < csv.rows; row++) {
        expect_indices(csv, row, (size_t[]){row / nodes, row / nodes, row / nodes + 1}, 3);
        expect_row(csv, row, 3, stored("flow/position") + row % nodes * 2, 2);
        expect_row(csv, row, 5, stored("flow/displacement") + row * 2, 2);
        expect_row(csv, row, 7, stored("flow/velocity") + row * 2, 2);
        expect_row(csv, row, 9, stored("flow/strain") + row * 4, 4);
        expect_row(csv, row, 16, stored("flow/uncertainty") + row * 2, 2);
        expect_row(csv, row, 18, stored("flow/reference_frame") + row / nodes, 1);
    }
    slabcorr_succeeds("flow in.h5 --ensemble --no-uncertainty");
    assert_int_equal(
        exported("pair,y,x,displacement_y,displacement_x,score,peak_ratio,status").rows,
        dataset_load("out.h5", "flow/score").count);
}

#define DERIVE_ALL "--derive vorticity,divergence,swirl,rotation,principal_strain,log_strain"

/* With every option that adds a field. */
static void analyse_turns(size_t axes)
{
    shell("rm -f in.h5");
    dataset_store("in.h5", "images", turning_specks(axes), H5T_NATIVE_FLOAT);
    slabcorr_succeeds(
        "flow in.h5 --window 16 --method dic --statistics --time-step 1 --axes %s " DERIVE_ALL,
        axes == 2 ? "tyx" : "tzyx");
}

static void derived_fields_come_last(void **state)
{
    (void)state;
    static const char *const headers[] = {
        "pair,frame,second_frame,y,x,displacement_y,displacement_x,velocity_y,velocity_x,"
        "strain_yy,strain_yx,strain_xy,strain_xx,score,peak_ratio,status,"
        "uncertainty_y,uncertainty_x,reference_frame,vorticity,divergence,swirl,rotation,"
        "principal_strain_1,principal_strain_2,log_strain_yy,log_strain_yx,log_strain_xy,log_"
        "strain_xx",
        "pair,frame,second_frame,z,y,x,displacement_z,displacement_y,displacement_x,"
        "velocity_z,velocity_y,velocity_x,strain_zz,strain_zy,strain_zx,strain_yz,strain_yy,strain_"
        "yx,"
        "strain_xz,strain_xy,strain_xx,score,peak_ratio,status,uncertainty_z,uncertainty_y,"
        "uncertainty_x,"
        "reference_frame,vorticity_z,vorticity_y,vorticity_x,divergence,swirl,rotation_z,rotation_"
        "y,rotation_x,"
        "principal_strain_1,principal_strain_2,principal_strain_3,log_strain_zz,log_strain_zy,log_"
        "strain_zx,"
        "log_strain_yz,log_strain_yy,log_strain_yx,log_strain_xz,log_strain_xy,log_strain_xx"};
    static const char *const last_first[] = {"log_strain", "principal_strain", "rotation",
                                             "swirl",      "divergence",       "vorticity"};
    for (size_t axes = 2; axes <= 3; axes++) {
        analyse_turns(axes);
        struct csv csv = exported(headers[axes - 2]);
        size_t column = csv.columns;
        for (size_t i = 0; i < ARRAY_LENGTH(last_first); i++) {
            struct test_dataset field = dataset_load("out.h5", test_text("flow/%s", last_first[i]));
            size_t width = field.count / csv.rows;
            column -= width;
            for (size_t row = 0; row < csv.rows; row++)
                expect_row(csv, row, column, field.values + row * width, width);
        }
    }
}

static void correlogram_has_a_row_for_each_bin(void **state)
{
    (void)state;
    store_noise("in.h5", "2x20x30");
    slabcorr_succeeds("correlogram in.h5 --space grey --bins 4 --distances 1,3,5 --kind full");
    struct csv csv = exported("frame,distance,bin,second_bin,histogram,count,pairs,probability");
    assert_int_equal(csv.rows, 2 * 3 * 4 * 4);
    for (size_t row = 0; row < csv.rows; row++) {
        expect_indices(csv, row, (size_t[]){row / 48, 1 + row / 16 % 3 * 2, row / 4 % 4, row % 4},
                       4);
        expect_row(csv, row, 4, stored("correlogram/histogram") + row / 48 * 4 + row / 4 % 4, 1);
        expect_row(csv, row, 5, stored("correlogram/count") + row, 1);
        expect_row(csv, row, 6, stored("correlogram/pairs") + row / 4, 1);
        expect_row(csv, row, 7, stored("correlogram/probability") + row, 1);
    }
    slabcorr_succeeds("correlogram in.h5 --space grey --bins 4 --offsets '0,1;2,-3'");
    csv = exported("frame,offset_y,offset_x,bin,histogram,count,pairs,probability");
    expect_row(csv, 13, 0, (double[]){1, 2, -3, 1}, 4);
}

static void expect_reversed(const char *array, const char *source, size_t axes, size_t pair)
{
    struct test_dataset written = dataset_load("a&b.xdmf.h5", array);
    size_t nodes = written.count / 3;
    const double *values = stored(source) + pair * nodes * axes;
    for (size_t i = 0; i < written.count; i++)
        expect_near(written.values[i], i % 3 < axes ? values[i / 3 * axes + axes - 1 - i % 3] : 0,
                    0);
}

static void xdmf_is_in_x_y_z_order(void **state)
{
    (void)state;
    store_drift("2.h5", "3x32x48");
    store_drift("3.h5", "3x24x32x48");
    for (size_t axes = 2; axes <= 3; axes++) {
        slabcorr_succeeds("flow %zu.h5 --window 16 --method dic --statistics --axes %s", axes,
                          axes == 2 ? "tyx" : "tzyx");
        assert_int_equal(
            shell("cp out.h5 '<r>.h5'; slabcorr export '<r>.h5' -o 'a&b.xdmf' --overwrite").status,
            0);
        const char *xml = read_file("a&b.xdmf", NULL);
        assert_int_equal(occurrences(xml, "<Time "), 2);
        expect_part(xml, ">a&amp;b.xdmf.h5:/displacement_1<");
        expect_part(xml, "\"&lt;r&gt;.h5\"");
        expect_reversed("position_0", "flow/position", axes, 0);
        expect_reversed("displacement_1", "flow/displacement", axes, 1);
        expect_reversed("mean_displacement_0", "flow/mean_displacement", axes, 0);
        assert_int_equal(occurrences(xml, ":/mean_displacement_0<"), 2);
        const double *strain = dataset_load("a&b.xdmf.h5", "strain_0").values;
        expect_near(strain[0], stored("flow/strain")[axes * axes - 1], 0);
        expect_near(strain[4], stored("flow/strain")[(axes - 2) * (axes + 1)], 0);
    }
    expect_part(shell("slabcorr export out.h5 -o a:b.xdmf").err, "no colon");
    assert_int_equal(shell("ulimit -f 4; slabcorr export out.h5 -o big.xdmf").status,
                     STATUS_FAILED);
    assert_int_equal(occurrences(shell("ls").out, "big"), 0);
}

static struct test_dataset array_of(const char *name)
{
    expect_part(read_file("a&b.xdmf", NULL), test_text(":/%s<", name));
    return dataset_load("a&b.xdmf.h5", name);
}

static void expect_tensors_reversed(const char *array, const char *source, size_t axes, size_t pair)
{
    struct test_dataset written = array_of(array);
    const double *values = stored(source) + pair * written.count / 9 * axes * axes;
    for (size_t i = 0; i < written.count; i++) {
        size_t row = i / 3 % 3, column = i % 3;
        expect_near(written.values[i],
                    row < axes && column < axes
                        ? values[((i / 9 + 1) * axes - row) * axes - 1 - column]
                        : 0,
                    0);
    }
}

static void xdmf_has_the_derived_fields(void **state)
{
    (void)state;
    for (size_t axes = 2; axes <= 3; axes++) {
        analyse_turns(axes);
        succeeded(shell("slabcorr export out.h5 -o 'a&b.xdmf' --overwrite"));
        const char *xml = read_file("a&b.xdmf", NULL);
        expect_part(
            xml, test_text("\"vorticity\" AttributeType=\"%s\"", axes == 2 ? "Scalar" : "Vector"));
        expect_part(xml, "\"principal_strain_2\" AttributeType=\"Scalar\"");
        assert_int_equal(occurrences(xml, "\"principal_strain_"), 2 * axes);
        expect_reversed("uncertainty_1", "flow/uncertainty", axes, 1);
        expect_tensors_reversed("log_strain_1", "flow/log_strain", axes, 1);
        expect_tensors_reversed("reynolds_stress_0", "flow/reynolds_stress", axes, 0);
        struct test_dataset frames = array_of("reference_frame_1");
        const double *swirl = array_of("swirl_1").values,
                     *divergence = array_of("divergence_1").values,
                     *second = array_of("principal_strain_2_1").values;
        for (size_t node = 0, row = frames.count; node < frames.count; node++, row++) {
            expect_near(frames.values[node], 1, 0);
            expect_near(swirl[node], stored("flow/swirl")[row], 0);
            expect_near(divergence[node], stored("flow/divergence")[row], 0);
            expect_near(second[node], stored("flow/principal_strain")[row * axes + 1], 0);
        }
    }
}

/* The curl is taken as ParaView would, of the file's own vectors at the middle of its grid. */
static void xdmf_turns_are_right_handed(void **state)
{
    (void)state;
    for (size_t axes = 2; axes <= 3; axes++) {
        analyse_turns(axes);
        succeeded(shell("slabcorr export out.h5 -o 'a&b.xdmf' --overwrite"));
        struct test_dataset points = array_of("position_0");
        const double *vectors = array_of("velocity_0").values;
        size_t strides[] = {1, points.extents[2], points.extents[2] * points.extents[1]},
               middle = 0;
        for (size_t axis = 0; axis < 3; axis++)
            middle += points.extents[2 - axis] / 2 * strides[axis];
        double slopes[3][3] = {{0}};
        for (size_t along = 0; along < axes; along++) {
            size_t before = 3 * (middle - strides[along]), after = 3 * (middle + strides[along]);
            for (size_t i = 0; i < 3; i++)
                slopes[i][along] = (vectors[after + i] - vectors[before + i]) /
                                   (points.values[after + along] - points.values[before + along]);
        }
        for (size_t axis = axes == 2 ? 2 : 0; axis < 3; axis++) {
            size_t next = (axis + 1) % 3, last = (axis + 2) % 3,
                   at = axes == 2 ? middle : 3 * middle + axis;
            double curl = slopes[last][next] - slopes[next][last];
            assert_true(fabs(curl) > 0.015);
            expect_near(array_of("vorticity_0").values[at], curl, 0.004);
            expect_near(array_of("rotation_0").values[at], curl / 2 * 180 / M_PI, 0.15);
        }
    }
}

static void existing_files_are_kept(void **state)
{
    (void)state;
    store_noise("in.h5", "20x30x30");
    slabcorr_succeeds("match in.h5 --template gauss:1");
    write_text_file("old.csv", "old");
    expect_part(shell("slabcorr export out.h5 -o old.csv").err, "--overwrite replaces it");
    expect_part(shell("ulimit -f 2; slabcorr export out.h5 -o old.csv --overwrite").err,
                "File too large");
    assert_string_equal(read_file("old.csv", NULL), "old");
    expect_part(shell("ln -s out.h5 link; slabcorr export out.h5 -o link --overwrite").err,
                "the result itself");
    expect_part(shell("slabcorr export out.h5 -o in.h5 --overwrite").err, "export writes FILE.csv");
    expect_part(shell("slabcorr export out.h5 -o a.xdmf").err, "only flow");
    expect_part(shell("slabcorr export in.h5").err, "no result");
    assert_int_equal(shell("slabcorr export out.h5 -o old.csv --overwrite").status, 0);
    assert_string_equal(read_file("old.csv", NULL), shell("slabcorr export out.h5").out);
    assert_int_equal(occurrences(shell("ls").out, "partial"), 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(match_has_a_row_for_each_peak),
    cmocka_unit_test(align_leaves_unmeasured_shifts_empty),
    cmocka_unit_test(flow_has_a_row_for_each_vector),
    cmocka_unit_test(derived_fields_come_last),
    cmocka_unit_test(correlogram_has_a_row_for_each_bin),
    cmocka_unit_test(xdmf_is_in_x_y_z_order),
    cmocka_unit_test(xdmf_has_the_derived_fields),
    cmocka_unit_test(xdmf_turns_are_right_handed),
    cmocka_unit_test(existing_files_are_kept),
};
SUITE(export, tests, false);
