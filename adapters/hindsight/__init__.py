"""Pinned context as agent memory in Hindsight."""
