#include "supervisor/open_mpi.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"

bool open_mpi_needs_no_network(void)
{
    const char *all = getenv("OMPI_COMM_WORLD_SIZE");
    const char *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return all != NULL && here != NULL && strcmp(all, here) == 0 &&
           getenv("OMPI_MCA_pml") == NULL && getenv("OMPI_MCA_btl") == NULL &&
           getenv("OMPI_MCA_mtl") == NULL;
}

static bool node_has_fast_network(void)
{
    return access("/dev/infiniband", F_OK) == 0 || access("/dev/cxi0", F_OK) == 0;
}

/* Version 5 aborts when a TCP peer dies, unless its fault tolerance is on. But that selects ob1 in
 * place of UCX or libfabric, and crashes where the user has selected UCX. */
static bool will_choose_ob1(void)
{
    const char *pml = getenv("OMPI_MCA_pml");
    if (pml != NULL && (pml[0] != '^' || strstr(pml, "ucx") == NULL)) {
        return strcmp(pml, "ob1") == 0;
    }
    return getenv("OMPI_MCA_mtl") == NULL && !node_has_fast_network();
}

void open_mpi_configure(void)
{
    if (comm_open_mpi_version() == 0) {
        return;
    }
    setenv("OMPI_MCA_orte_execute_quiet", "1", 0); /* no banner for the abort after a loss */
    /* Probing for fast networks takes a third of the start, and one node has no use for them. */
    if (open_mpi_needs_no_network()) {
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", comm_open_mpi_version() >= 5 ? "self,sm" : "self,vader", 0);
    }
    if (will_choose_ob1()) {
        setenv("OMPI_MCA_mpi_ft_enable", "1", 0);
    }
}

/* Only the selected PML keeps its parameters registered. MPI_T would load all the others again. */
static bool uses_ob1(void)
{
    typedef int finder(const char *name, int *index);
    finder *find = __extension__(finder *) dlsym(RTLD_DEFAULT, "mca_base_var_find_by_name");
    return find != NULL && find("pml_ob1_priority", &(int){0}) == 0;
}

static bool names_only_tested_transports(const char *list)
{
    static const char *const TESTED[] = {"self", "sm", "vader", "tcp"};
    bool is_tested = list != NULL && *list != '\0';
    for (size_t size = 0; is_tested && *list != '\0'; list += size + (list[size] == ',')) {
        size = strcspn(list, ",");
        is_tested = false;
        for (size_t i = 0; i < COUNT_OF(TESTED); i++) {
            is_tested |= mr_equal(mr_bytes_of(list, size), mr_string(TESTED[i]));
        }
    }
    return is_tested;
}

bool open_mpi_survives_loss(void)
{
    int version = comm_open_mpi_version();
    return (version == 4 || version == 5) && uses_ob1() &&
           (!node_has_fast_network() || names_only_tested_transports(getenv("OMPI_MCA_btl")));
}
