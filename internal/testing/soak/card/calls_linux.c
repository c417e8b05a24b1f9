// SQLite is linked into the same program, so it calls these in place of the C library's.

#include <errno.h>
#include "_cgo_export.h"

static int result(int n) {
	if (n < 0) {
		errno = -n;
		return -1;
	}
	return n;
}

long pwrite64(int fd, void *data, size_t size, long long at) { return result(cardWrite(fd, data, size, at)); }
long pwrite(int fd, void *data, size_t size, long at) { return pwrite64(fd, data, size, at); }
int fsync(int fd) { return result(cardSync(fd)); }
int fdatasync(int fd) { return fsync(fd); }
int unlink(char *path) { return result(cardUnlink(path)); }
