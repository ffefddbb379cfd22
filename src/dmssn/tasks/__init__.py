"""One function a command: cubes or folders in, results out."""
