"""The scenarios that `ontopin demo` and the service play."""
