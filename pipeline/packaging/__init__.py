"""A model as a folder that runs as a service without Munseo."""
