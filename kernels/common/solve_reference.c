#include "common/solve_reference.h"

bool solve_reference(struct linear_system system, double share, double *solution)
{
    const struct linear_system given = system;
    bool is_sound = true;
    for (int pivot = 0; pivot < system.count; pivot++) {
        is_sound &= system.matrix[pivot][pivot] > share * given.matrix[pivot][pivot];
        for (int row = 0; row < system.count; row++) {
            double factor =
                row == pivot ? 0 : system.matrix[row][pivot] / system.matrix[pivot][pivot];
            for (int column = 0; column < system.count; column++)
                system.matrix[row][column] -= factor * system.matrix[pivot][column];
            system.right[row] -= factor * system.right[pivot];
        }
    }
    for (int i = 0; i < system.count; i++)
        solution[i] = system.right[i] / system.matrix[i][i];
    return is_sound;
}
