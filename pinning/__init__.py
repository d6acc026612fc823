"""The core: identity, time, provenance and every rule. It holds no database, HTTP or file code."""
