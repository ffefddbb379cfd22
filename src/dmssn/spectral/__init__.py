"""Array maths on cubes."""
