/* HDF5's POSIX driver, but for its lock. HDF5 takes any failure of flock for a writer, though NFS,
 * Lustre and Cray DVS may have no locks at all. Its property for that does not reach the targets of
 * links or the sources of virtual datasets, and a driver does. */
#include <sys/file.h>

#include "hdf5/internal.h"

static herr_t lock_unless_written(H5FD_t *file, hbool_t for_writing)
{
    (void)for_writing;
    void *fd = NULL;
    if (file->cls->get_handle(file, H5P_DEFAULT, &fd) < 0) {
        return -1;
    }
    if (flock(*(int *)fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
        return 0;
    }
    H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_VFL, H5E_BADFILE,
             "it is locked by a program that is writing it");
    return -1;
}

bool h5_input_driver_attach(hid_t access, hid_t *driver)
{
    /* Only an open file shows its driver's functions. */
    H5FD_t *sample = H5Pset_fapl_sec2(access) >= 0
                         ? H5FDopen("/dev/null", H5F_ACC_RDONLY, access, HADDR_UNDEF)
                         : NULL;
    if (sample == NULL) {
        return false;
    }
    H5FD_class_t derived = *sample->cls;
#ifdef H5FD_CLASS_VERSION
    derived.value = 510; /* from the range for unregistered drivers */
#endif
    derived.name = "millrace input";
    derived.terminate = NULL;
    derived.lock = lock_unless_written;
    derived.unlock = NULL; /* closing does it */
    *driver = H5FDclose(sample) >= 0 ? H5FDregister(&derived) : -1;
    return *driver >= 0 && H5Pset_driver(access, *driver, NULL) >= 0;
}
