"""What every layer uses: errors, settings, files, the console. Imports nothing else of Munseo."""
