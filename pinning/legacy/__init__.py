"""Legacy records that a lossy hash collapsed. No other part of the core imports this."""
