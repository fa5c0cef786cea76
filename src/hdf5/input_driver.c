/* HDF5's POSIX driver, but for its lock. HDF5 takes any failure of flock for a writer, though NFS,
 * Lustre and Cray DVS may have no locks at all. Its property for that does not reach the targets of
 * links or the sources of virtual datasets, and a driver does. It also checks
 * global heaps, since HDF5 loops forever on one whose objects do not add up. */
#include <stdlib.h>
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

typedef herr_t read_function(H5FD_t *, H5FD_mem_t, hid_t, haddr_t, size_t, void *);
static read_function *_Atomic read_posix;

/* Of a heap and of each of its objects. Sizes of four bytes are padded to eight. */
typedef struct heap_header {
    uint16_t index; /* 0 for the free space, whose size includes this header */
    uint64_t size;
} heap_header;

static bool is_whole_heap(const char *heap, uint64_t size)
{
    heap_header object;
    for (uint64_t at = sizeof object, step; at + sizeof object <= size; at += step) {
        memcpy(&object, heap + at, sizeof object);
        step = object.index > 0 ? sizeof object + (object.size + 7) / 8 * 8 : object.size;
        if (step == 0 || object.size > size - at) {
            return false;
        }
    }
    return true;
}

static herr_t read_checking_heaps(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                                  size_t size, void *data)
{
    enum {
        FIRST_READ = 4096 /* of a heap, which HDF5 asks for as raw data */
    };
    herr_t status = read_posix(file, kind, transfer, offset, size, data);
    if (status < 0 || size != FIRST_READ || memcmp(data, "GCOL\1\0\0", 8) != 0) {
        return status;
    }
    heap_header header;
    memcpy(&header, data, sizeof header);
    if (header.size > file->cls->get_eof(file, kind)) {
        return status;
    }
    char *larger = header.size > size ? malloc(header.size) : NULL;
    bool ok = header.size <= size || (larger != NULL && read_posix(file, kind, transfer, offset,
                                                                   header.size, larger) >= 0);
    if (ok && !is_whole_heap(larger != NULL ? larger : data, header.size)) {
        H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_VFL, H5E_BADFILE,
                 "its global heap is damaged");
        ok = false;
    }
    free(larger);
    return ok ? 0 : -1;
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
    read_posix = derived.read;
    derived.read = read_checking_heaps;
    derived.terminate = NULL;
    derived.lock = lock_unless_written;
    derived.unlock = NULL; /* closing does it */
    *driver = H5FDclose(sample) >= 0 ? H5FDregister(&derived) : -1;
    return *driver >= 0 && H5Pset_driver(access, *driver, NULL) >= 0;
}
