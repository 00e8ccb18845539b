#include "gateway/os/parcel.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gateway/os/file.h"

int parcel_create(struct slice contents, struct error *error)
{
    int descriptor = memfd_create("lockgate-parcel", MFD_CLOEXEC);
    if (descriptor >= 0 && descriptor_write_all(descriptor, &contents))
        return descriptor;
    error_from_errno(error, "cannot pass %zu bytes to another process", contents.size);
    descriptor_close(&descriptor);
    return -1;
}

bool parcel_open(int descriptor, size_t max_size, struct buffer *contents, struct error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(error, "what another process sent has not arrived");
    size_t size = (size_t)status.st_size;
    if (size > max_size)
        return error_set(error, "another process sent more than %zu bytes", max_size);
    if (pread(descriptor, buffer_reserve(contents, size), size, 0) != status.st_size)
        return error_set(error, "what another process sent is cut short");
    buffer_commit(contents, size);
    return true;
}
