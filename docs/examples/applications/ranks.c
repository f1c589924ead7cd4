/* Each rank prints its number, the size of its world, its node, and the sum of all numbers. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const char *slurm_node = getenv("SLURMD_NODENAME");
    char host[MPI_MAX_PROCESSOR_NAME];
    int rank, size, sum, length;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(host, &length);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d on %s: sum %d\n", rank, size, slurm_node ? slurm_node : host, sum);
    return MPI_Finalize();
}
