"""The bundled rule pack: YAML files, one a topic."""
