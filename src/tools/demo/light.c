#include "tools/demo/light.h"

/* From here up, shot noise is as good as Gaussian. */
#define MANY_COUNTS 20.0

void light_fill(struct light light, double counts)
{
    for (int i = 0; i < light.side * light.side; i++)
        light.counts[i] = (float)counts;
}

void light_add_blob(struct light light, struct blob blob)
{
    double reach = blob.sigma * (blob.is_flat ? 2.5 : 5);
    int first[2], last[2];
    for (int axis = 0; axis < 2; axis++) {
        first[axis] = (int)fmax(ceil(blob.centre[axis] - reach), 0);
        last[axis] = (int)fmin(floor(blob.centre[axis] + reach), light.side - 1);
    }
    for (int y = first[0]; y <= last[0]; y++) {
        for (int x = first[1]; x <= last[1]; x++) {
            double dy = y - blob.centre[0], dx = x - blob.centre[1];
            double fall = (dy * dy + dx * dx) / (2 * blob.sigma * blob.sigma);
            fall = blob.is_flat ? fall * fall * fall * fall : fall;
            if (fall < 16)
                light.counts[y * light.side + x] += (float)(blob.counts * exp(-fall));
        }
    }
}

static uint16_t count_photons(double mean, struct random *random)
{
    if (mean >= MANY_COUNTS)
        return (uint16_t)lrint(fmax(mean + sqrt(mean) * random_normal(random), 0));
    uint16_t count = 0;
    double least = exp(-mean), product = random_uniform(random);
    for (; product > least; count++)
        product *= random_uniform(random);
    return count;
}

void light_expose(struct light light, struct random *random, uint16_t *pixels)
{
    for (int i = 0; i < light.side * light.side; i++)
        pixels[i] = count_photons(light.counts[i], random);
}
