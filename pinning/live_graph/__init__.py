"""What the ledger's entries mean for the live graph, and bringing a graph that lags level."""
