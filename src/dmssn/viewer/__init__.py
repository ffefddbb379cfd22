"""The local server of `view`. It calls tasks, and holds no maths."""
