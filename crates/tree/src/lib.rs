//! Read-only files from a directory, a Git commit or an archive, with a record of what was read.
