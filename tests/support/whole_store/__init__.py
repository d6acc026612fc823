"""A seeded state machine over the whole store, and the small model that it is compared with."""
