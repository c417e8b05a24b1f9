// Package card is for tests on Linux: a folder that SQLite finds to be a memory
// card, which fills up, turns read-only and loses power. Importing it replaces
// the C library's calls that write, sync and delete files.
//
// What was synced is kept. Of the other writes any sector may be lost, in any
// order. Files are created and deleted at once and for good.
package card
