"""The files in a project's `.ontopin` folder that several of its processes share."""
