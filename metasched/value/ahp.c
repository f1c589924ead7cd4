/* A positive matrix has one positive eigenvector, and repeated multiplication converges to it. */
#include "metasched/value/ahp.h"

#include <math.h>

enum { MAX_ITERATIONS = 1000 };
#define TOLERANCE 1e-12
#define SAME_CONSISTENCY 1e-9

/* Saaty's mean consistency index of random matrices, by their size. */
static const double random_indices[AHP_MAX_SIZE + 1] = {
    [3] = 0.52, 0.89, 1.11, 1.25, 1.35, 1.40, 1.45, 1.49, 1.52, 1.54, 1.56, 1.58, 1.59};

struct priorities ahp_weigh(const struct comparisons *comparisons)
{
    const int size = comparisons->size;
    struct priorities result = {0};
    double eigenvalue = size, change = 1;

    for (int i = 0; i < size; i++)
        result.weights[i] = 1.0 / size;
    for (int round = 0; round < MAX_ITERATIONS && change > TOLERANCE; round++) {
        double product[AHP_MAX_SIZE] = {0};

        eigenvalue = change = 0;
        for (int i = 0; i < size; i++) {
            for (int j = 0; j < size; j++)
                product[i] += comparisons->ratios[i][j] * result.weights[j];
            eigenvalue += product[i];
        }
        for (int i = 0; i < size; i++) {
            change += fabs(product[i] / eigenvalue - result.weights[i]);
            result.weights[i] = product[i] / eigenvalue;
        }
    }
    if (size > 2)
        result.consistency_ratio = fmax(eigenvalue - size, 0) / (size - 1) / random_indices[size];
    return result;
}

static struct amendment try_step(struct comparisons trial, int row, int column, int step)
{
    const double ratio = step < 0 ? 1.0 / (1 - step) : 1 + step;

    trial.ratios[row][column] = ratio;
    trial.ratios[column][row] = 1 / ratio;
    return (struct amendment){row, column, ratio, ahp_weigh(&trial).consistency_ratio};
}

struct amendment ahp_amend(const struct comparisons *comparisons)
{
    struct amendment best = {.consistency_ratio = INFINITY};

    for (int row = 0; row < comparisons->size; row++) {
        for (int column = row + 1; column < comparisons->size; column++) {
            for (int step = 1 - AHP_SCALE; step < AHP_SCALE; step++) {
                const struct amendment trial = try_step(*comparisons, row, column, step);

                if (trial.consistency_ratio < best.consistency_ratio - SAME_CONSISTENCY)
                    best = trial;
            }
        }
    }
    return best;
}
