// Package soak holds only tests, for Linux: simulated weekends in which
// everything goes wrong at once, failing disks, and the time that a trip takes.
package soak
