// Package rehearsal has only tests: the real drivers against the emulators,
// with and without faults. The two are written apart, each from the makers'
// protocols, and meet nowhere else below the command line.
package rehearsal
