"""Getting data sets onto this machine: sources, downloads, archives, and one reader per data set."""
