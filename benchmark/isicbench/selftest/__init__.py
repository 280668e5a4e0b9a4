"""Does this machine compute what the board's did? It needs no download and no data set."""
