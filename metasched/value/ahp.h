/* The arithmetic of the analytic hierarchy process. */
#pragma once

enum { AHP_MAX_SIZE = 15, AHP_SCALE = 9 };
#define AHP_MAX_INCONSISTENCY 0.1

/* ratios[i][j] says how many times more i matters than j, and ratios[j][i] is its reciprocal. */
struct comparisons {
    int size;
    double ratios[AHP_MAX_SIZE][AHP_MAX_SIZE];
};

struct priorities {
    double weights[AHP_MAX_SIZE]; /* the principal eigenvector, with a sum of 1 */
    double consistency_ratio;
};

struct priorities ahp_weigh(const struct comparisons *comparisons);

/* Of all changes of one comparison to a step of the scale, that which leaves the most consistent
 * matrix. `row` is less than `column`. */
struct amendment {
    int row;
    int column;
    double ratio;
    double consistency_ratio;
};

struct amendment ahp_amend(const struct comparisons *comparisons);
