package card

import "C"

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

//export cardWrite
func cardWrite(fd C.int, data unsafe.Pointer, size C.size_t, at C.longlong) C.int {
	p, path := unsafe.Slice((*byte)(data), size), pathOf(fd)
	if c := holding(path); c != nil {
		if err := c.write(path, p, int64(at)); err != nil {
			return result(0, err)
		}
	}
	return result(syscall.Pwrite(int(fd), p, int64(at)))
}

//export cardSync
func cardSync(fd C.int) C.int {
	path := pathOf(fd)
	if c := holding(path); c != nil {
		return result(0, c.sync(path))
	}
	return result(0, syscall.Fsync(int(fd)))
}

//export cardUnlink
func cardUnlink(name *C.char) C.int {
	path := C.GoString(name)
	if c := holding(path); c != nil {
		if err := c.unlink(path); err != nil {
			return result(0, err)
		}
	}
	return result(0, syscall.Unlink(path))
}

func pathOf(fd C.int) string {
	path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(fd))) // a bad descriptor fails in the call itself
	return path
}

// result is n, or else an error's number below zero.
func result(n int, err error) C.int {
	if number, failed := errors.AsType[syscall.Errno](err); failed {
		return -C.int(number)
	}
	return C.int(n)
}
