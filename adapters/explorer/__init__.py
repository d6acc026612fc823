"""The explorer: the HTML pages of `ontopin serve`."""
