"""The scenario that `ontopin demo` and the service play."""
